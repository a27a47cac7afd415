//! Recording what became of a Graph checkpoint's uncertain tasks.

use std::collections::HashSet;
use std::rc::Rc;

use super::{Envelope, Json};
use crate::error::{Error, Result};
use crate::runtime::observer::Observer;
use crate::value::{Text, Value};

/// `reconcileGraphCheckpoint`.
pub fn reconcile(checkpoint: &Value, resolutions: &Value, observer: &Observer) -> Result<Value> {
    let [scope, version] = checkpoint.fields(["scope", "version"])?;
    let state = Envelope::open(checkpoint, &scope, &version)?.state.value;
    let [outputs, uncertain, run_id, execution_id] =
        state.fields(["outputs", "uncertain", "runId", "executionId"])?;
    let mut outputs = Rc::unwrap_or_clone(outputs.entries()?.unwrap_or_default());
    let uncertain = uncertain.items()?.unwrap_or_default();
    let mut open: HashSet<Text> = uncertain.iter().filter_map(Value::as_text).collect();

    let (mut confirmed, mut retried) = (Vec::new(), Vec::new());
    for (id, resolution) in resolutions.entries()?.unwrap_or_default().iter() {
        if !open.remove(id) {
            return Err(Error::new(format!("Operation is not uncertain: {id}")));
        }
        match resolution.entries()?.unwrap_or_default().iter().as_slice() {
            [(key, output)] if key == "output" && output.is_defined() => {
                outputs.insert(id, Json::capture(output)?.value);
                confirmed.push(Value::from(id));
            }
            [(key, Value::Bool(true))] if key == "retry" => retried.push(Value::from(id)),
            _ => return Err(Error::new(format!("Invalid operation resolution: {id}"))),
        }
    }

    let is_open = |id: &&Value| id.as_text().is_some_and(|id| open.contains(&id));
    let uncertain: Value = uncertain.iter().filter(is_open).collect();
    let state = state.spread(&object! { "outputs" => outputs, "uncertain" => uncertain })?;
    let envelope = Envelope::seal(&scope, &version, || Json::capture(&state))?;
    let lists = object! { "confirmed" => confirmed, "retry" => retried };
    let event = envelope.event(&run_id, &execution_id).spread(&lists)?;
    observer.report("checkpoint.reconciled", || event)?;
    Ok(envelope.to_value())
}
