//! A journal as events, one for each entry. A host is told the same ones as it would read later.

use std::cell::RefCell;

use super::entry::{CallName, Entry, parts_of};
use super::pages::Page;
use super::reader::Reader;
use super::values::Sharing;
use crate::error::Result;
use crate::value::Value;

/// The `onEvent` of a run, which hears of an entry only once that is on disk.
pub struct Listener<'a> {
    options: &'a Value,
    anchor: &'a Value,
    untold: RefCell<Vec<(u64, Entry)>>,
}

impl<'a> Listener<'a> {
    pub fn of(options: &'a Value, anchor: &'a Value) -> Result<Option<Self>> {
        let [hook] = options.fields(["onEvent"])?;
        Ok(hook.is_truthy().then(|| Self { options, anchor, untold: RefCell::default() }))
    }

    pub fn note(&self, number: u64, entry: &Entry) {
        self.untold.borrow_mut().push((number, shown(entry.clone())));
    }

    /// The first `count` entries of the journal are on disk.
    pub fn tell(&self, count: u64) -> Result<()> {
        let stored = self.untold.borrow().partition_point(|(number, _)| *number < count);
        let entries: Vec<_> = self.untold.borrow_mut().drain(..stored).collect();
        let mut sharing = Sharing::with(self.anchor);
        for (number, entry) in entries {
            self.options.call_method("onEvent", &[sharing.share(&event(number, entry)?)?])?;
        }
        Ok(())
    }
}

pub async fn read(mut reader: Reader<'_>, limit: usize, anchor: &Value) -> Result<Page> {
    let (mut entries, mut next) = (Vec::new(), None);
    while next.is_none()
        && let Some((number, entry)) = reader.next().await?
    {
        match entries.len() < limit {
            true => entries.push((number, shown(entry))),
            false => next = Some(number),
        }
    }
    reader.unpack(entries.iter_mut().flat_map(|(_, entry)| entry.values()).collect()).await?;
    drop(reader);
    let events = entries.into_iter().map(|(number, entry)| event(number, entry));
    Ok((Sharing::with(anchor).share(&events.collect::<Result<_>>()?)?, next))
}

/// Drops the values that repeat all before them, or the events would grow with the square of a run.
fn shown(mut entry: Entry) -> Entry {
    let repeats = match &entry {
        Entry::Started { call, .. } => call.node.starts_with("INFER."),
        Entry::Boundary(_) | Entry::Updated { .. } | Entry::Redefined { .. } => true,
        _ => false,
    };
    if repeats {
        entry.values().into_iter().for_each(|value| *value = Value::Undefined);
    }
    entry
}

/// The `RunEvent`.
fn event(number: u64, entry: Entry) -> Result<Value> {
    let head = |kind: &str| object! { "type" => kind, "seq" => number };
    let of_call = |kind, call: CallName, rest| head(kind).spread(&call.to_value())?.spread(&rest);
    match entry {
        Entry::Started { call, at, attempt, input, .. } => {
            let rest = object! { "at" => at, "attempt" => attempt, "input" =>? input };
            of_call("node.started", call, rest)
        }
        Entry::Ended { call, at, output, error, spent, .. } => {
            let kind = if error.is_defined() { "node.failed" } else { "node.finished" };
            let rest = object! { "at" => at, "output" =>? output, "error" =>? error };
            of_call(kind, call, rest.spread(&spent)?)
        }
        Entry::Passed { call, at, error } => {
            let kind = if error.is_defined() { "node.failed" } else { "node.skipped" };
            of_call(kind, call, object! { "at" => at, "error" =>? error })
        }
        Entry::Suspended { call, input, .. } => {
            of_call("node.suspended", call, object! { "input" =>? input })
        }
        Entry::Decided { call, at, id, input, decision } => {
            let (name, output) = parts_of(&decision);
            let rest = object! {
                "at" => at, "id" => id, "decision" => name, "input" =>? input, "output" =>? output,
            };
            of_call("node.decided", call, rest)
        }
        Entry::Boundary(it) => {
            head("boundary").spread(&object! { "iteration" => it.iteration, "step" => it.step })
        }
        Entry::Updated { .. } => Ok(head("updated")),
        Entry::Redefined { .. } => Ok(head("redefined")),
    }
}
