//! The only part that knows Node.js.
//!
//! Values do not cross through Node-API, which costs about 140 ns a property. Both sides write
//! them to a shared [`tape`], and a crossing carries only a few integers. Host objects never leave
//! JavaScript: each call has a [`scope`] there that holds them, and the core holds slot numbers.
//! So the addon keeps no reference to a host value, and what a host abandons can be collected.
//! `js/bridge` is the other half.
//!
//! The boundary is declared here alone. `scripts/boundary.mjs` writes `js/bridge/generated.ts` from
//! the [`exports`], the operations of [`entry`], the `#[napi]` functions, and each enum or constant
//! of the crate whose documentation ends in "Shared with JavaScript."

mod bridge;
mod buffer;
mod dispatch;
mod driver;
mod entry;
#[macro_use]
mod export;
mod exports;
mod scheduling;
mod scope;
mod tape;
mod wake;

/// Runs that take their steps in turns free small blocks by the thousand, and some on other
/// threads. The C library's allocator took a tenth of the main thread's time for that.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
