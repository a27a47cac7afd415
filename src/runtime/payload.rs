//! How a value crosses a transport: inline, or as a reference into an artifact store.

use crate::error::{Error, Result, ensure};
use crate::value::{Value, json};

const DEFAULT_INLINE_LIMIT: f64 = 65_536.0;

pub fn inline_limit(bytes: &Value) -> Result<f64> {
    let limit = bytes.defined().map_or(Some(DEFAULT_INLINE_LIMIT), Value::as_finite);
    let invalid = || Error::new("inlineLimitBytes must be finite and non-negative");
    limit.filter(|&limit| limit >= 0.0).ok_or_else(invalid)
}

pub async fn encode(value: Value, store: &Value, limit: f64) -> Result<Value> {
    if store.is_truthy()
        && json::stringify(&value)?.is_some_and(|text| text.to_utf8().len() as f64 > limit)
    {
        let reference = store.call_method_async("put", &[value]).await?;
        return Ok(object! { "kind" => "reference", "reference" => reference });
    }
    Ok(object! { "kind" => "inline", "value" => value })
}

pub async fn decode(payload: &Value, store: &Value) -> Result<Value> {
    let [kind, value, reference] = payload.fields(["kind", "value", "reference"])?;
    match kind.as_text().as_deref() {
        Some("inline") => Ok(value),
        Some("reference") => {
            ensure(store.is_truthy(), "Reference payload requires an ArtifactStore")?;
            store.call_method_async("get", &[reference]).await
        }
        _ => Err(Error::new("Unsupported payload kind")),
    }
}
