//! What the fuzz targets check. The core's parsers are compiled in by path: the addon is no library
//! that Rust can link, and this way needs neither Node.js nor the backends.

#![allow(dead_code, unused_imports)]

#[macro_use]
#[path = "../../src/value/mod.rs"]
mod value;

#[path = "../../src"]
mod ditto {
    pub mod agent;
    pub mod backoff;
    pub mod checkpoint;
    pub mod error;
    pub mod http_header;
    pub mod http_url;
    pub mod id;
    pub mod runtime;
    pub mod spelling;
    pub mod transport;

    pub mod workers {
        pub mod infer {
            pub mod check;
            pub mod input;
            pub mod providers;
            pub mod reply;
            pub mod usage;

            use crate::provider::output_format;
        }
    }
}
use ditto::*;

pub mod definition;
pub mod envelope;
pub mod mutator;
pub mod provider;
pub mod resume;
mod scheduler;
