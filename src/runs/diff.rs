//! Where a replay differs from its recording, as data and as text for a person.

use super::entry::CallName;
use crate::agent::diagnostic::Pointer;
use crate::error::Result;
use crate::value::{Text, Value, json};

const SHOWN_CHANGES: usize = 20;
const SHOWN_CHARACTERS: usize = 160;
/// How much is shown of what two long values begin with.
const LEAD_CHARACTERS: usize = 40;

pub struct Difference {
    kind: &'static str,
    call: Option<CallName>,
    changes: Vec<Change>,
}

impl Difference {
    /// Nothing without changes.
    pub fn of(kind: &'static str, call: Option<&CallName>, changes: Vec<Change>) -> Option<Self> {
        (!changes.is_empty()).then(|| Self { kind, call: call.cloned(), changes })
    }

    /// The `ReplayDifference`.
    pub fn into_value(self) -> Result<Value> {
        let call = self.call.as_ref().map(|CallName { iteration, graph_id, node_id, node }| {
            format!("{node_id} ({node}) in Graph {graph_id}, iteration {iteration}")
        });
        let headline = match (self.kind, call) {
            ("input", Some(call)) => format!("The input differs for {call}"),
            ("node", Some(call)) => format!("The type of Node differs for {call}"),
            ("added", Some(call)) => format!("The recording has no call of {call}"),
            (_, Some(call)) => format!("The replay made no call of {call}"),
            ("result", None) => "The result differs".into(),
            (_, None) => "The replay failed".into(),
        };
        let message = format!("{headline}\n{}", render(&self.changes));
        let changes: Value = self.changes.into_iter().collect();
        object! { "kind" => self.kind }
            .spread(&self.call.as_ref().map(CallName::to_value).into())?
            .spread(&object! { "changes" => changes, "message" => message })
    }
}

/// A side that has no value there is `undefined`.
pub struct Change {
    path: Pointer,
    recorded: Value,
    replayed: Value,
}

/// The order of keys does not count.
pub fn changes(recorded: &Value, replayed: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    compare(Pointer::default(), Some(recorded), Some(replayed), &mut changes);
    changes
}

fn compare(path: Pointer, old: Option<&Value>, new: Option<&Value>, changes: &mut Vec<Change>) {
    match (old, new) {
        // Spares making a path for each member of what is the same, as nearly everything is.
        _ if old == new => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(key))) {
                compare(path.child(key), old.get(key), new.get(key), changes);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            // Without their common end, one element more is one change, not a shift of the rest.
            let pairs = old.iter().rev().zip(new.iter().rev());
            let shared =
                pairs.take_while(|(left, right)| old.len() != new.len() && left == right).count();
            let (old, new) = (&old[..old.len() - shared], &new[..new.len() - shared]);
            for at in 0..old.len().max(new.len()) {
                compare(path.child(at.to_string()), old.get(at), new.get(at), changes);
            }
        }
        _ => changes.push(Change { path, recorded: old.into(), replayed: new.into() }),
    }
}

impl From<Change> for Value {
    fn from(Change { path, recorded, replayed }: Change) -> Self {
        object! { "path" => path.to_string(), "recorded" =>? recorded, "replayed" =>? replayed }
    }
}

/// For each change its path, then `- recorded` and `+ replayed`.
fn render(changes: &[Change]) -> String {
    let mut lines = Vec::new();
    for change in changes.iter().take(SHOWN_CHANGES) {
        lines.extend(Some(change.path.to_string()).filter(|path| !path.is_empty()));
        let written = |value| json::stringify(value).ok().flatten().unwrap_or_default();
        let (old, new): (Text, Text) = (written(&change.recorded), written(&change.replayed));
        let shared = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
        let is_long = [&old, &new].iter().any(|it| it.chars().nth(SHOWN_CHARACTERS).is_some());
        let from = if is_long { shared.saturating_sub(LEAD_CHARACTERS) } else { 0 };
        let sides = [('-', old), ('+', new)].into_iter().filter(|(_, text)| !text.is_empty());
        lines.extend(sides.map(|(sign, text)| format!("{sign} {}", excerpt(&text, from))));
    }
    if changes.len() > SHOWN_CHANGES {
        lines.push(format!("… and {} more", changes.len() - SHOWN_CHANGES));
    }
    lines.join("\n")
}

fn excerpt(text: &str, from: usize) -> String {
    let mut characters = text.chars().skip(from);
    let shown: String = characters.by_ref().take(SHOWN_CHARACTERS).collect();
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{shown}{}", ellipsis(from > 0), ellipsis(characters.next().is_some()))
}
