//! A journal as hosts read it: its calls and its boundaries, a page at a time.

use std::collections::HashMap;

use super::entry::{Boundary, CallName, Entry};
use super::reader::Reader;
use super::values::Sharing;
use crate::error::Result;
use crate::runtime::recovery::Decision;
use crate::value::{Text, Value};

/// What is on it, and the entry at which the next page begins, if there is one.
pub type Page = (Value, Option<u64>);

/// A `RecordedCall`.
struct Row {
    call: CallName,
    attempt: u64,
    status: &'static str,
    started_at: f64,
    ended_at: Option<f64>,
    input: Value,
    output: Value,
    error: Value,
    spent: Value,
}

impl Row {
    fn new(call: CallName, status: &'static str, at: f64) -> Self {
        let [input, output, error, spent] = Default::default();
        Self {
            call,
            attempt: 0,
            status,
            started_at: at,
            ended_at: Some(at),
            input,
            output,
            error,
            spent,
        }
    }

    /// The row that an entry begins, if it begins one.
    fn begun_by(entry: &Entry) -> Option<Self> {
        Some(match entry.clone() {
            Entry::Started { call, at, attempt, input, .. } => {
                Self { attempt, input, ended_at: None, ..Self::new(call, "started", at) }
            }
            Entry::Passed { call, at, error } => {
                let status = if error.is_defined() { "failed" } else { "skipped" };
                Self { error, ..Self::new(call, status, at) }
            }
            Entry::Decided { call, at, input, decision: Decision::Output(output), .. } => {
                Self { input, output, ..Self::new(call, "answered", at) }
            }
            _ => return None,
        })
    }

    fn into_value(self) -> Result<Value> {
        let fields = object! {
            "attempt" => self.attempt, "status" => self.status,
            "startedAt" => self.started_at, "endedAt" =>? self.ended_at,
            "input" =>? self.input, "output" =>? self.output, "error" =>? self.error,
        };
        self.call.to_value().spread(&fields)?.spread(&self.spent)
    }
}

/// It reads on past the page until each call on that has ended, or never will.
pub async fn calls(mut reader: Reader<'_>, limit: usize, anchor: &Value) -> Result<Page> {
    let (mut rows, mut next) = (Vec::<Option<Row>>::new(), None);
    let mut running: HashMap<Text, usize> = HashMap::new();
    while (next.is_none() || !running.is_empty())
        && let Some((number, entry)) = reader.next().await?
    {
        let begun = Row::begun_by(&entry);
        match entry {
            Entry::Ended { call, at, output, error, spent, .. } => {
                if let Some(row) = running.remove(&call.node_id).and_then(|at| rows[at].as_mut()) {
                    row.status = if error.is_defined() { "failed" } else { "finished" };
                    (row.ended_at, row.output, row.error, row.spent) =
                        (Some(at), output, error, spent);
                }
            }
            Entry::Suspended { call, withdraws_attempt, .. } => {
                if let Some(at) = running.remove(&call.node_id).filter(|_| withdraws_attempt) {
                    rows[at] = None;
                }
            }
            Entry::Started { call, .. } | Entry::Decided { call, .. } => {
                running.remove(&call.node_id);
            }
            Entry::Boundary(_) => running.clear(),
            Entry::Passed { .. } | Entry::Updated { .. } | Entry::Redefined { .. } => {}
        }
        match begun {
            Some(_) if rows.len() >= limit => next = next.or(Some(number)),
            Some(row) => {
                running
                    .extend(row.ended_at.is_none().then(|| (row.call.node_id.clone(), rows.len())));
                rows.push(Some(row));
            }
            None => {}
        }
    }
    let values =
        rows.iter_mut().flatten().flat_map(|it| [&mut it.input, &mut it.output, &mut it.error]);
    reader.unpack(values.collect()).await?;
    drop(reader);
    let rows = rows.into_iter().flatten().map(Row::into_value).collect::<Result<_>>()?;
    Ok((Sharing::with(anchor).share(&rows)?, next))
}

pub async fn boundaries(mut reader: Reader<'_>, limit: usize, anchor: &Value) -> Result<Page> {
    let (mut found, mut next) = (Vec::<(Boundary, Vec<Value>)>::new(), None);
    while next.is_none()
        && let Some((number, entry)) = reader.next().await?
    {
        match (entry, found.last_mut()) {
            (Entry::Updated { update, .. }, Some((_, updates))) => updates.push(update),
            (Entry::Boundary(boundary), _) => match found.len() < limit {
                true => found.push((boundary, Vec::new())),
                false => next = Some(number),
            },
            _ => {}
        }
    }
    let values = found
        .iter_mut()
        .flat_map(|(it, updates)| [&mut it.state, &mut it.result].into_iter().chain(updates));
    reader.unpack(values.collect()).await?;
    drop(reader);
    let describe = |(Boundary { iteration, step, state, result, .. }, updates): (_, Vec<Value>)| {
        let mut updates = updates.into_iter().filter(Value::is_defined);
        let first = updates.next().unwrap_or_default();
        Ok(object! {
            "iteration" => iteration, "step" => step, "state" => state, "result" => result,
            "update" =>? updates.try_fold(first, |all, update| all.spread(&update))?,
        })
    };
    let rows = found.into_iter().map(describe).collect::<Result<_>>()?;
    Ok((Sharing::with(anchor).share(&rows)?, next))
}
