//! Recording in a checkpoint what became of its uncertain calls.

use std::collections::HashSet;

use super::observer::Observer;
use super::recovery::{Decision, is_uncertain};
use crate::checkpoint::{Envelope, GraphState, Json};
use crate::error::{Error, Result};
use crate::value::{Object, Text, Value};

/// `reconcileGraphCheckpoint`.
pub fn reconcile_graph(
    checkpoint: &Value,
    resolutions: &Value,
    observer: &Observer,
) -> Result<Value> {
    let [scope, version] = checkpoint.fields(["scope", "version"])?;
    let stored = Envelope::open(checkpoint, &scope, &version)?.state.value;
    let GraphState { outputs, uncertain, run_id, execution_id, .. } = GraphState::read(&stored)?;
    let mut outputs = outputs.unwrap_or_default();
    let mut open: HashSet<&Text> = uncertain.iter().collect();

    let (mut confirmed, mut retried) = (Vec::new(), Vec::new());
    for (id, resolution) in resolutions.entries()?.unwrap_or_default().iter() {
        if !open.remove(id) {
            return Err(Error::new(format!("Operation is not uncertain: {id}")));
        }
        if let Decision::Output(output) = Decision::of_resolution(id, resolution)? {
            outputs.insert(id, output);
            confirmed.push(Value::from(id));
        } else {
            retried.push(Value::from(id));
        }
    }

    let uncertain: Value = uncertain.iter().filter(|id| open.contains(id)).collect();
    let state = stored.spread(&object! { "outputs" => outputs, "uncertain" => uncertain })?;
    let envelope = Envelope::seal(&scope, &version, || Json::capture(&state))?;
    let lists = object! { "confirmed" => confirmed, "retry" => retried };
    let event = envelope.event(&run_id, &execution_id).spread(&lists)?;
    observer.report("checkpoint.reconciled", || event)?;
    Ok(envelope.to_value())
}

/// `reconcileAgentCheckpoint`. If `begun` lists the calls that may have begun, the others need no
/// resolution. Whether those that remain are idempotent is for the resume to see.
pub fn reconcile_agent(checkpoint: &Value, resolutions: &Value, begun: &Value) -> Result<Value> {
    let [scope, version] = checkpoint.fields(["scope", "version"])?;
    let state = Envelope::open(checkpoint, &scope, &version)?.state.value;
    let graph = state.get("graphCheckpoint")?;
    let begun = begun.items()?.map(|ids| ids.iter().filter_map(Value::as_text).collect());
    let may_have_begun =
        |id: &Text| begun.as_ref().is_none_or(|it: &HashSet<Text>| it.contains(id));
    let announced = GraphState::read(&graph.get("state")?)?.uncertain;
    let harmless = announced.iter().filter(|id| !is_uncertain(may_have_begun(id), false));
    let mut all: Object = harmless.map(|id| (id, object! { "retry" => true })).collect();
    all.extend(resolutions.entries()?.unwrap_or_default().iter().cloned());
    let first = all.keys().next().cloned();
    let graph = match first {
        None => graph,
        Some(id) if graph.is_undefined() => {
            return Err(Error::new(format!("Operation is not uncertain: {id}")));
        }
        Some(_) => reconcile_graph(&graph, &all.into(), &Observer::default())?,
    };
    let state = state.spread(&object! { "graphCheckpoint" => graph })?;
    Ok(Envelope::seal(&scope, &version, || Json::capture(&state))?.to_value())
}
