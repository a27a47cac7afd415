//! The Ditto core: every rule of the agent runtime, and the binding that offers it to Node.js.
//!
//! `docs/architecture.md` is the map. Only `binding` knows Node.js; the rest sees the host
//! through [`value::Host`], so `cargo test` runs it alone.

// The exports are registered with Node.js only outside tests, where much would look unused.
#![cfg_attr(test, allow(dead_code, unused_imports))]
// Nothing in the core crosses threads, so its futures need not be `Send`.
#![cfg_attr(feature = "internals", allow(async_fn_in_trait))]

#[macro_use]
pub mod value;

mod agent;
mod backends;
#[allow(unsafe_code, reason = "Node-API is a C interface")]
mod binding;
mod check;
mod checkpoint;
mod config;
mod documents;
mod error;
mod flows;
mod runs;
mod runtime;
mod sandbox;
mod telemetry;
mod text;
mod transport;
mod workers;

/// What `fuzz/` drives. The modules themselves stay private, so that the compiler finds dead code.
#[cfg(feature = "internals")]
pub mod internals {
    macro_rules! open {
        ($($name:ident),*) => {$(
            pub mod $name {
                pub use crate::$name::*;
            }
        )*};
    }
    open![agent, checkpoint, error, runs, runtime, transport, workers];
}
