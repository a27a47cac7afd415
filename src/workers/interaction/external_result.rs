//! What makes an `ExternalResult` valid, be it a tool's, an MCP server's or the input of OBSERVE.

use super::check::{self, is_composite, must, nonblank};
use super::safe_error::{SafeError, with_reduced_error};
use crate::error::{Error, Result, ensure};
use crate::text::known_secrets::KnownSecrets;
use crate::value::{Text, Value};

/// The fields of a valid result. Payloads of plain data are still the host's own objects.
pub struct ExternalResult {
    pub call_id: Value,
    pub source: Value,
    pub status: Text,
    pub content: Value,
    pub structured_content: Value,
    pub references: Value,
    pub error: Option<SafeError>,
    pub metadata: Value,
}

impl ExternalResult {
    /// For a result whose call has been made: no wording of a failure is a reason to lose it.
    fn read_outcome(result: &Value) -> Result<Self> {
        Self::read_with(result, SafeError::read_redacted, |payload, field| {
            check::json_or_instances(&payload, field).map(|()| payload)
        })
    }

    /// For a result that a model is to read. A payload that holds an instance becomes its JSON.
    pub fn read_as_json(result: &Value) -> Result<Self> {
        Self::read_with(result, SafeError::read, |payload, field| {
            if check::json(&payload, field).is_ok() {
                return Ok(payload);
            }
            check::json_or_instances(&payload, field)?;
            payload.json_form()
        })
    }

    fn read_with(
        result: &Value,
        read_failure: fn(&Value) -> Result<SafeError>,
        read_payload: fn(Value, &str) -> Result<Value>,
    ) -> Result<Self> {
        ensure(is_composite(result), "External result is required")?;
        let [call_id, source, status, content, structured_content, references, error, metadata] =
            result.fields([
                "callId",
                "source",
                "status",
                "content",
                "structuredContent",
                "references",
                "error",
                "metadata",
            ])?;
        nonblank(&call_id, "callId")?;
        nonblank(&source, "source")?;
        let status = status
            .as_text()
            .filter(|it| {
                matches!(&**it, "success" | "failed" | "cancelled" | "timeout" | "unknown")
            })
            .ok_or_else(|| Error::new("Invalid external result status"))?;
        let has_content = [&content, &structured_content, &references].map(Value::is_defined);
        let failed = status != "success";
        ensure(failed || has_content.contains(&true), "Successful external result has no content")?;
        let error = SafeError::read_if(failed.then_some(read_failure), &error)?;
        let read = |payload: Value, field| match payload.is_defined() {
            true => read_payload(payload, field),
            false => Ok(payload),
        };
        let content = read(content, "content")?;
        let structured_content = read(structured_content, "structuredContent")?;
        let metadata = read(metadata, "metadata")?;
        if references.is_defined() {
            check_references(&references)?;
        }
        Ok(Self {
            call_id,
            source,
            status,
            content,
            structured_content,
            references,
            error,
            metadata,
        })
    }
}

/// A result as a Node returns it: checked, with its unknown fields kept and its error reduced. A
/// failure may give its details as content, so the secrets that its host knows are hidden there too.
pub fn checked(mut result: Value) -> Result<Value> {
    let ExternalResult { status, content, structured_content, error, .. } =
        ExternalResult::read_outcome(&result)?;
    if status != "success" {
        let secrets = KnownSecrets::of(&result);
        result = result.spread(&object! {
            "content" =>? secrets.hide_within(&content),
            "structuredContent" =>? secrets.hide_within(&structured_content),
        })?;
    }
    with_reduced_error(result, error)
}

fn check_references(references: &Value) -> Result<()> {
    let rows = references.rows(["uri"], [])?.ok_or_else(|| must("references", "be an array"))?;
    for (reference, [uri], []) in rows {
        ensure(is_composite(&reference), "Invalid reference")?;
        nonblank(&uri, "reference.uri")?;
    }
    Ok(())
}
