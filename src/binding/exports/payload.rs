//! `PayloadCodec`.

use crate::runtime::payload;
use crate::value::Function;

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "inlineLimit" => Function::new(|[bytes]| payload::inline_limit(&bytes)),
        "encode" => Function::task(|[codec, value]| async move {
            let [store, limit] = codec.fields(["artifacts", "inlineLimitBytes"])?;
            payload::encode(value, &store, payload::inline_limit(&limit)?).await
        }),
        "decode" => Function::task(|[codec, payload]| async move {
            payload::decode(&payload, &codec.get("artifacts")?).await
        }),
        _ => return None,
    })
}
