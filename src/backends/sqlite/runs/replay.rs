//! Answering a definition's calls from a journal, and telling where the two part ways.
//!
//! A call that cannot be answered holds up only what depends on it. So every branch gets as far as
//! it can, and the first difference is the first of the recording, however the calls interleave.

use std::cell::RefCell;
use std::collections::HashMap;

use rusqlite::Connection;

use super::diff::{Change, changes, render};
use super::recording::described;
use super::rows::Rows;
use super::{journal, tables};
use crate::backends::sqlite::failure::Outcome;
use crate::checkpoint::Json;
use crate::error::{Error, Result};
use crate::value::{Object, Text, Value};

/// What has to be read at one moment.
pub struct Recorded {
    run: Rows,
    calls: Rows,
    updates: Rows,
}

impl Recorded {
    pub fn read(connection: &Connection, run: i64) -> Outcome<Self> {
        let calls = journal::outcomes(connection, run, 0)?;
        Ok(Self {
            run: tables::run(connection, run)?,
            calls,
            updates: tables::updates(connection, run, 0)?,
        })
    }
}

pub struct Replay {
    recorded: Recorded,
    /// By iteration and Node id.
    rows: HashMap<(i64, Text), usize>,
    seen: RefCell<Seen>,
}

#[derive(Default)]
struct Seen {
    /// By row.
    is_asked: Vec<bool>,
    answered: usize,
    /// With their rows.
    differences: Vec<(usize, Difference)>,
    /// The first call that the journal does not have.
    added: Option<Difference>,
    has_held_back: bool,
}

struct Difference {
    kind: &'static str,
    /// `{ iteration, graphId, nodeId, node }`, or nothing.
    place: Value,
    changes: Vec<Change>,
}

impl Replay {
    pub(super) fn of(recorded: Recorded) -> Result<Self> {
        let calls = &recorded.calls;
        let entry =
            |row| Ok((key(&calls.get(row, "iteration")?, &calls.get(row, "nodeId")?)?, row));
        let rows = (0..calls.len()).map(entry).collect::<Result<_>>()?;
        let seen = Seen { is_asked: vec![false; calls.len()], ..Seen::default() };
        Ok(Self { recorded, rows, seen: seen.into() })
    }

    /// `{ definition, input, updates? }`, where `updates` are those of the state, by boundary.
    pub fn setup(&self) -> Result<Value> {
        let Recorded { run, updates, .. } = &self.recorded;
        let entry =
            |row| Ok((updates.get(row, "iteration")?.to_js_string()?, updates.get(row, "update")?));
        let updates = (0..updates.len()).map(entry).collect::<Result<Object>>()?;
        Ok(object! {
            "definition" => run.get(0, "definition")?,
            "input" => run.get(0, "input")?,
            "updates" =>? Some(updates).filter(|it| !it.is_empty()),
        })
    }

    /// The recorded output for a call, or `undefined` if the replay cannot go past it.
    pub fn answer(&self, place: &Value, input: &Value) -> Result<Value> {
        let (place, input) = (place.snapshot()?, captured(input)?);
        let output = self.compare(place, input)?;
        let mut seen = self.seen.borrow_mut();
        seen.answered += usize::from(output.is_defined());
        seen.has_held_back |= output.is_undefined();
        Ok(output)
    }

    fn compare(&self, place: Value, input: Value) -> Result<Value> {
        let (calls, mut seen) = (&self.recorded.calls, self.seen.borrow_mut());
        let [iteration, node_id, node] = place.fields(["iteration", "nodeId", "node"])?;
        let Some(&row) = self.rows.get(&key(&iteration, &node_id)?) else {
            let changes = changes(&Value::Undefined, &input);
            seen.added.get_or_insert(Difference { kind: "added", place, changes });
            return Ok(Value::Undefined);
        };
        seen.is_asked[row] = true;
        for (kind, replayed) in [("node", node), ("input", input)] {
            let changes = changes(&calls.get(row, kind)?, &replayed);
            if !changes.is_empty() {
                seen.differences.push((row, Difference { kind, place, changes }));
                return Ok(Value::Undefined);
            }
        }
        calls.get(row, "output")
    }

    /// The `Replay`, given the run's `{ result }` or `{ error }`. There is neither if it was given up.
    pub fn report(&self, outcome: &Value) -> Result<Value> {
        let [result, error] = outcome.fields(["result", "error"])?;
        let error = error.is_defined().then(|| described(&Error::Thrown(error)));
        let seen = self.seen.take();
        let answered = seen.answered;
        let difference = self.first_difference(seen, &captured(&result)?, error)?;
        Ok(object! {
            "matches" => difference.is_none(),
            "callCount" => answered,
            "result" =>? result,
            "difference" =>? difference.map(Difference::into_value).transpose()?,
        })
    }

    fn first_difference(
        &self,
        seen: Seen,
        result: &Value,
        error: Option<Value>,
    ) -> Result<Option<Difference>> {
        let Recorded { run, calls, .. } = &self.recorded;
        let whole = |kind, changes: Vec<_>| {
            (!changes.is_empty()).then_some(Difference { kind, place: Value::Undefined, changes })
        };
        let message = |error: Value| error.get("message");
        let recorded_error = message(run.get(0, "error")?)?;
        let error = error.map(message).transpose()?;
        let fails_alike = error.as_ref() == Some(&recorded_error);
        let unasked = seen.is_asked.iter().position(|is_asked| !is_asked).filter(|_| !fails_alike);
        let recorded_result = run.get(0, "result")?;
        // An unfinished recording has not got to every call of its last Graph.
        let last = run.get(0, "iteration")?.as_integer();
        let is_past_the_end = |it: &Difference| {
            recorded_result.is_undefined() && unasked.is_none() && it.iteration() >= last
        };
        let differing = seen.differences.into_iter().min_by_key(|(row, _)| *row).map(|(_, it)| it);
        let held = differing.or(seen.added.filter(|it| !is_past_the_end(it)));
        let failure = error.and_then(|error| whole("error", changes(&recorded_error, &error)));
        let Some(row) = unasked else {
            let compared = recorded_result.is_defined() && result.is_defined();
            let result =
                compared.then(|| whole("result", changes(&recorded_result, result))).flatten();
            return Ok(held.or(failure.filter(|_| !seen.has_held_back)).or(result));
        };
        let field = |name| Ok((name, calls.get(row, name)?));
        let place = ["iteration", "graphId", "nodeId", "node"].map(field).into_iter();
        let removed = Difference {
            kind: "removed",
            place: place.collect::<Result<Object>>()?.into(),
            changes: changes(&calls.get(row, "input")?, &Value::Undefined),
        };
        // Within one Graph, a call may be missing just because another was held back.
        let is_earlier = held.as_ref().is_some_and(|it| removed.iteration() < it.iteration());
        Ok(if is_earlier { Some(removed) } else { held.or(failure).or(Some(removed)) })
    }
}

impl Difference {
    fn iteration(&self) -> Option<i64> {
        self.place.get("iteration").ok()?.as_integer()
    }

    fn into_value(self) -> Result<Value> {
        let text = |name| self.place.get(name)?.to_js_string();
        let (graph, id, node) = (text("graphId")?, text("nodeId")?, text("node")?);
        let call = format!("{id} ({node}) in Graph {graph}, iteration {}", text("iteration")?);
        let headline = match self.kind {
            "input" => format!("The input differs for {call}"),
            "node" => format!("The type of Node differs for {call}"),
            "added" => format!("The recording has no call of {call}"),
            "removed" => format!("The replay made no call of {call}"),
            "result" => "The result differs".into(),
            _ => "The replay failed".into(),
        };
        let message = format!("{headline}\n{}", render(&self.changes));
        let changes: Value = self.changes.into_iter().collect();
        object! { "kind" => self.kind }
            .spread(&self.place)?
            .spread(&object! { "changes" => changes, "message" => message })
    }
}

fn key(iteration: &Value, node_id: &Value) -> Result<(i64, Text)> {
    Ok((iteration.as_integer().unwrap_or_default(), node_id.to_js_string()?))
}

/// The value as the journal would hold it.
fn captured(value: &Value) -> Result<Value> {
    value.defined().map_or(Ok(Value::Undefined), |it| Ok(Json::capture(it)?.value))
}
