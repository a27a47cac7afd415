//! The MEMORY Worker.

use crate::value::{Function, Signal};
use crate::workers::memory::{self, Call, HostStore};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "checkedDefaults" => Function::new(|[defaults]| memory::checked_defaults(&defaults)),
        "execute" => Function::task(
            |[node, input, store, search, defaults, fallback, runtime, signal]| async move {
                let options = object! { "runtime" =>? runtime, "signal" =>? &signal };
                let store = HostStore { store, search, options };
                let call = Call { store, signal: Signal(signal), defaults: [defaults, fallback] };
                Ok(call.execute(node, input).await)
            },
        ),
        _ => return None,
    })
}
