//! What reading a reply needs to know of its request. The host carries it from one to the other
//! as plain data, so that nothing native outlives a crossing.

use std::collections::HashSet;

use super::request::Request;
use crate::error::Result;
use crate::value::{Text, Value};

pub struct Expectation {
    pub kind: Text,
    pub server: Text,
    pub has_preset: bool,
    pub reports_mistakes: bool,
    /// The names of the actions.
    pub tools: HashSet<Text>,
    /// The call ids that the history has.
    pub used_ids: HashSet<Text>,
    /// What must be hidden if the server quotes it.
    pub secrets: HashSet<Text>,
}

impl Expectation {
    pub fn new(kind: &str, request: &Request) -> Self {
        let asked = request.turns.iter().flat_map(|turn| &turn.calls).map(|call| call.id.clone());
        let answered = request.turns.iter().filter_map(|turn| turn.call_id.as_text());
        Self {
            kind: kind.into(),
            server: request.server.clone(),
            has_preset: request.has_preset,
            reports_mistakes: request.input.reports_mistakes,
            tools: request.input.actions.keys().cloned().collect(),
            used_ids: asked.chain(answered).collect(),
            secrets: HashSet::new(),
        }
    }

    /// Takes back what became a [`Value`].
    pub fn read(carried: &Value) -> Result<Self> {
        let [kind, server, has_preset, reports_mistakes, tools, used_ids, secrets] =
            carried.snapshot()?.into_tuple();
        let set = |list: Value| -> Result<_> {
            Ok(list.items()?.unwrap_or_default().iter().filter_map(Value::as_text).collect())
        };
        Ok(Self {
            kind: kind.to_js_string()?,
            server: server.to_js_string()?,
            has_preset: has_preset.is_truthy(),
            reports_mistakes: reports_mistakes.is_truthy(),
            tools: set(tools)?,
            used_ids: set(used_ids)?,
            secrets: set(secrets)?,
        })
    }
}

impl From<Expectation> for Value {
    fn from(
        Expectation { kind, server, has_preset, reports_mistakes, tools, used_ids, secrets }: Expectation,
    ) -> Self {
        array![
            kind,
            server,
            has_preset,
            reports_mistakes,
            Self::from_iter(tools),
            Self::from_iter(used_ids),
            Self::from_iter(secrets)
        ]
    }
}
