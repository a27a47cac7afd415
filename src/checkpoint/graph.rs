//! The state of a Graph's checkpoint.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::value::{Object, Text, Value};

pub const INVALID_SET: &str = "Graph checkpoint has an invalid completed dependency set";

/// Calls are named by their `nodeId`s. Hosts edit checkpoints, so nothing here is to be trusted.
pub struct GraphState {
    pub run_id: Value,
    pub execution_id: Value,
    pub graph_hash: Value,
    /// Of the Agent, if one of its Graphs ran by itself.
    pub definition_hash: Value,
    pub input_hash: Value,
    pub outputs: Option<Object>,
    pub uncertain: Vec<Text>,
    /// Those of `uncertain` that an agent node made, and that are idempotent.
    pub repeatable: Vec<Text>,
    pub skipped: Vec<Text>,
    /// Each a `PendingNodeCall`.
    pub suspended: Vec<Value>,
    /// The calls that were approved and announced, and have not finished.
    pub approved: Vec<Text>,
}

impl GraphState {
    pub fn read(state: &Value) -> Result<Self> {
        let list = |key| Ok::<_, Error>(state.get(key)?.items()?.unwrap_or_default());
        let ids = |key| list(key)?.iter().map(Value::to_js_string).collect::<Result<_>>();
        Ok(Self {
            run_id: state.get("runId")?,
            execution_id: state.get("executionId")?,
            graph_hash: state.get("graphHash")?,
            definition_hash: state.get("definitionHash")?,
            input_hash: state.get("inputHash")?,
            outputs: state.get("outputs")?.entries()?.map(Rc::unwrap_or_clone),
            uncertain: ids("uncertain")?,
            repeatable: ids("repeatable")?,
            skipped: ids("skipped")?,
            suspended: list("suspended")?.to_vec(),
            approved: ids("approved")?,
        })
    }
}
