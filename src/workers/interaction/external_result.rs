//! What makes an `ExternalResult` valid, be it a tool's, an MCP server's or the input of OBSERVE.

use super::check::{self, is_composite, must, nonblank};
use super::safe_error::{SafeError, with_reduced_error};
use crate::error::{Error, Result, ensure};
use crate::value::{Text, Value};

/// The fields of a valid result. The payloads are still the host's own objects.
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
    pub fn read(result: &Value) -> Result<Self> {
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
        let error = SafeError::read_if(failed, &error)?;
        let payloads = [
            ("content", &content),
            ("structuredContent", &structured_content),
            ("metadata", &metadata),
        ];
        for (field, payload) in payloads.into_iter().filter(|(_, payload)| payload.is_defined()) {
            check::json(payload, field)?;
        }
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

/// A result as a Node returns it: checked, with its unknown fields kept and its error reduced.
pub fn checked(result: Value) -> Result<Value> {
    let error = ExternalResult::read(&result)?.error;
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
