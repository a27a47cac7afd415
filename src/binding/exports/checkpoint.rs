//! Digests, envelopes, and reconciling checkpoints.

use crate::checkpoint::{Envelope, Json};
use crate::error::Result;
use crate::runtime::observer::Observer;
use crate::runtime::reconcile;
use crate::runtime::recovery;
use crate::value::{Text, Value};

exports![digest, seal, open, reconcile_graph, reconcile_agent, denial];

fn digest(value: Value) -> Result<Text> {
    Ok(Json::capture(&value)?.digest())
}

fn seal(scope: Value, version: Value, state: Value) -> Result<Value> {
    Ok(Envelope::seal(&scope, &version, || Json::capture(&state))?.to_value())
}

fn open(checkpoint: Value, scope: Value, version: Value) -> Result<Value> {
    Ok(Envelope::open(&checkpoint, &scope, &version)?.state.value)
}

fn reconcile_graph(checkpoint: Value, resolutions: Value, observer: Observer) -> Result<Value> {
    reconcile::reconcile_graph(&checkpoint, &resolutions, &observer)
}

fn reconcile_agent(checkpoint: Value, resolutions: Value, begun: Value) -> Result<Value> {
    reconcile::reconcile_agent(&checkpoint, &resolutions, &begun)
}

fn denial(node: Value, input: Value, reason: Value) -> Result<Option<Value>> {
    recovery::denial(&node, &input, reason.as_text().as_ref())
}
