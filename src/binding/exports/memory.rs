//! The MEMORY Worker.

use crate::error::Result;
use crate::value::{Signal, Value};
use crate::workers::memory::{self, Call, HostStore};

exports![checked_defaults, execute];

fn checked_defaults(defaults: Value) -> Result<Value> {
    memory::checked_defaults(&defaults)
}

async fn execute(
    node: Value,
    input: Value,
    store: Value,
    search: Value,
    defaults: Value,
    fallback: Value,
    runtime: Value,
    signal: Signal,
) -> Result<Value> {
    let options = object! { "runtime" =>? runtime, "signal" =>? &signal.0 };
    let store = HostStore { store, search, options };
    let call = Call { store, signal, defaults: [defaults, fallback] };
    Ok(call.execute(node, input).await)
}
