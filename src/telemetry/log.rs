//! The log that `DITTO_LOG` turns on: spans for runs, Graphs, Nodes and backend calls, on stderr.
//!
//! It takes names, ids, codes and the messages of errors, and never an input or an output. The
//! host tells which span is current (`js/bridge/log.ts`), as only it knows the async context.

use std::cell::RefCell;
use std::time::Instant;

use rustc_hash::FxHashMap;
use tracing::field::display;
use tracing::span::EnteredSpan;
use tracing::{Level, Span, debug, enabled, error_span, info, warn};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;

use crate::error::{Error, Result};
use crate::text::known_secrets::KnownSecrets;
use crate::text::secret::without_credentials;
use crate::value::{Text, Value};

const MAX_MESSAGE_CHARACTERS: usize = 500;
const MAX_CAUSES: usize = 4;

thread_local! {
    static OPEN: RefCell<FxHashMap<i64, (Span, Instant)>> = RefCell::default();
    static CURRENT: RefCell<Option<EnteredSpan>> = const { RefCell::new(None) };
}

/// Turns the log on for the whole process. The first filter stays.
pub fn start(filter: &str) -> Result<()> {
    let invalid = |problem| Error::new(format!("DITTO_LOG is not a valid filter: {problem}"));
    let targets: Targets = filter.parse().map_err(invalid)?;
    // Libraries' own events could show headers or data. Spans print only as the context of events.
    let is_wanted = filter_fn(move |it| {
        it.target().starts_with("ditto")
            && (it.is_span() || targets.would_enable(it.target(), it.level()))
    });
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let subscriber = tracing_subscriber::registry().with(is_wanted).with(lines);
    let _already_on = tracing::subscriber::set_global_default(subscriber);
    Ok(())
}

/// Opens a span within the current one, under the host's `number` for it.
pub fn open(number: i64, sort: &str, name: &Value, execution: &Value) -> Result<()> {
    let [task, run] = execution.fields(["nodeId", "runId"])?;
    let [name, task, run] =
        [name, &task, &run].map(|it| it.as_text().map(|text| display(one_line(&text))));
    let span = match sort {
        "node" => error_span!("node", "type" = name, id = task, run),
        "graph" => error_span!("graph", id = name),
        _ => error_span!("run", n = number, kind = %sort, id = name),
    };
    OPEN.with_borrow_mut(|open| open.insert(number, (span, Instant::now())));
    Ok(())
}

/// Makes a span current. An unknown number stands for none.
pub fn enter(number: i64) {
    drop(CURRENT.take());
    CURRENT.set(OPEN.with_borrow(|open| Some(open.get(&number)?.0.clone().entered())));
}

/// Ends a span with a line that says how it went.
pub fn close(number: i64, outcome: Result<Value>) {
    let Some((span, began)) = OPEN.with_borrow_mut(|open| open.remove(&number)) else { return };
    let (parent, took) = (span.id(), began.elapsed());
    let is_node = span.metadata().is_some_and(|it| it.name() == "node");
    match outcome {
        Err(error) if is_node => {
            warn!(target: "ditto::node", parent: parent, ?took, cause = %cause(&error), "failed")
        }
        Err(error) => {
            warn!(target: "ditto::run", parent: parent, ?took, cause = %cause(&error), "failed")
        }
        Ok(_) if !is_node => info!(target: "ditto::run", parent: parent, ?took, "finished"),
        Ok(output) => match failure_code(&output) {
            Some(code) => {
                warn!(target: "ditto::node", parent: parent, ?took, %code, "reported a failure")
            }
            None => debug!(target: "ditto::node", parent: parent, ?took, "finished"),
        },
    }
}

/// Does one call of a backend in a span of its own, and logs how it went.
pub async fn backend_call<T>(
    backend: &str,
    operation: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (span, began) = (error_span!("backend", name = %backend, %operation), Instant::now());
    let outcome = work.await;
    let (parent, took) = (span.id(), began.elapsed());
    match &outcome {
        Ok(_) => debug!(target: "ditto::backend", parent: parent, ?took, "finished"),
        Err(error) => {
            warn!(target: "ditto::backend", parent: parent, ?took, cause = %cause(error), "failed")
        }
    }
    outcome
}

/// Shows an error that the caller will see only as `code`.
pub fn swallowed(code: &str, error: &Error) {
    warn!(target: "ditto::backend", cause = %cause(error), "{code}");
}

/// The code in a `NodeResult` that reports a failure.
fn failure_code(output: &Value) -> Option<String> {
    if !enabled!(target: "ditto::node", Level::WARN) {
        return None;
    }
    let [id, error] = output.fields(["executionId", "error"]).ok()?;
    Some(one_line(&error.get("code").ok()?.as_text().filter(|_| id.is_string())?))
}

/// The error and the chain of its causes. Anything thrown that is no `Error` may be data.
fn cause(error: &Error) -> String {
    let next = |error: &Error| match error {
        Error::Thrown(value) => {
            value.get("cause").ok().filter(Value::is_defined).map(Error::Thrown)
        }
        Error::Raised(_) => None,
    };
    let secrets = match error {
        Error::Thrown(anchor) => KnownSecrets::of(anchor),
        Error::Raised(_) => KnownSecrets::with(Vec::new()),
    };
    let describe = |error: Error| match error.describe() {
        Some(it) => {
            let code = it.code.map(|code| format!(" [{code}]")).unwrap_or_default();
            one_line(&without_credentials(&format!(
                "{}{code}: {}",
                it.name,
                secrets.hide(&it.message)
            )))
        }
        None => "a value that is not an Error".to_owned(),
    };
    let chain = std::iter::successors(Some(error.clone()), next).take(MAX_CAUSES);
    chain.map(describe).collect::<Vec<_>>().join(" <- ")
}

/// Escapes whatever could end the line or drive a terminal.
fn one_line(text: &Text) -> String {
    let mut line = String::new();
    for character in text.to_utf8().chars().take(MAX_MESSAGE_CHARACTERS) {
        if character.is_control() {
            line.extend(character.escape_default())
        } else {
            line.push(character)
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_one_line_without_credentials() {
        for (message, shown) in [
            ("at redis://app:p@ss@db:6379/0", "at redis://***@db:6379/0"),
            ("host=db Password=hunter2 port=1", "host=db Password=*** port=1"),
            ("sent Bearer abc.def", "sent Bearer ***"),
            ("GET /v1?api_key=abc failed", "GET /v1?api_key=*** failed"),
            ("two\nlines\u{1b}", "two\\nlines\\u{1b}"),
        ] {
            assert_eq!(cause(&Error::new(message)), format!("Error: {shown}"));
        }
    }
}
