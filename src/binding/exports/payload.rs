//! `PayloadCodec`.

use crate::error::Result;
use crate::runtime::payload;
use crate::value::Value;

exports![inline_limit, encode, decode];

fn inline_limit(bytes: Value) -> Result<f64> {
    payload::inline_limit(&bytes)
}

async fn encode(codec: Value, value: Value) -> Result<Value> {
    let [store, limit] = codec.fields(["artifacts", "inlineLimitBytes"])?;
    payload::encode(value, &store, payload::inline_limit(&limit)?).await
}

async fn decode(codec: Value, payload: Value) -> Result<Value> {
    payload::decode(&payload, &codec.get("artifacts")?).await
}
