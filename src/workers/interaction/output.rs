//! `INTERACTION.OUTPUT`: hands a message to the host's sink once, and checks the receipt.

use super::check::{self, must, nonblank, string_if_present};
use super::permit::Permit;
use super::ports::OutputSink;
use super::safe_error::{SafeError, with_reduced_error};
use crate::error::{Error, Result, ensure};
use crate::value::{Text, Value};

pub async fn deliver(
    sink: &impl OutputSink,
    input: Value,
    context: Value,
    permit: Permit,
) -> Result<Value> {
    let id = permit.admit(delivery_id(&input))?;
    checked_receipt(sink.deliver(input, context).await?, &id)
}

/// Checks the whole input on the way.
fn delivery_id(input: &Value) -> Result<Text> {
    check::object(input, "OUTPUT input")?;
    let [id, message, artifacts] = input.fields(["deliveryId", "message", "artifacts"])?;
    let id = nonblank(&id, "deliveryId")?;
    check_message(&message)?;
    check_artifacts(&artifacts).map(|()| id)
}

fn check_message(message: &Value) -> Result<()> {
    check::object(message, "message")?;
    let [role, content, name] = message.fields(["role", "content", "name"])?;
    let is_role =
        matches!(role.as_text().as_deref(), Some("system" | "user" | "assistant" | "tool"));
    ensure(is_role, "Invalid message role")?;
    ensure(message.has_own("content")?, "message.content is required")?;
    check::json(&content, "message.content")?;
    string_if_present(&name, "message.name")
}

fn check_artifacts(artifacts: &Value) -> Result<()> {
    let Some(artifacts) = artifacts.defined() else { return Ok(()) };
    let rows = artifacts.rows(["name", "reference"], [])?;
    for (artifact, [name, reference], []) in rows.ok_or_else(|| must("artifacts", "be an array"))? {
        check::object(&artifact, "artifact")?;
        nonblank(&name, "artifact.name")?;
        check::object(&reference, "artifact.reference")?;
        let [uri, media_type, digest] = reference.fields(["uri", "mediaType", "digest"])?;
        nonblank(&uri, "artifact.reference.uri")?;
        string_if_present(&media_type, "artifact.reference.mediaType")?;
        string_if_present(&digest, "artifact.reference.digest")?;
    }
    Ok(())
}

fn checked_receipt(receipt: Value, expected_id: &Text) -> Result<Value> {
    check::object(&receipt, "Output receipt")?;
    let [id, status, error, metadata, artifacts] =
        receipt.fields(["deliveryId", "status", "error", "metadata", "artifacts"])?;
    let id = nonblank(&id, "deliveryId")?;
    let failed = match status.as_text().as_deref() {
        Some("accepted") => false,
        Some("rejected" | "unknown") => true,
        _ => return Err(Error::new("Invalid output status")),
    };
    let error = SafeError::read_if(failed.then_some(SafeError::read_redacted), &error)?;
    if metadata.is_defined() {
        check::object(&metadata, "metadata")?;
        check::json_or_instances(&metadata, "metadata")?;
    }
    check_artifacts(&artifacts)?;
    ensure(id == *expected_id, "Output receipt deliveryId mismatch")?;
    with_reduced_error(receipt, error)
}
