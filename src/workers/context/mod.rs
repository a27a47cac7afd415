//! The CONTEXT Worker.
//!
//! Items stay in JavaScript, as frozen copies. The core reads each one once, keeps the
//! [`item_info`] that its rules need, and answers by index. [`cache`] remembers that for the Contexts
//! that were handed out, so a later call on one of them reads only what is new.

pub mod budget;
mod cache;
pub mod call;
pub mod canonical;
pub mod compress;
pub mod draft;
mod elements;
pub mod errors;
pub mod execution;
mod groups;
pub mod host;
pub mod item_info;
pub mod list;
pub mod load;
mod media;
mod pairing;
pub mod policy;
pub mod rag;
pub mod rank;
pub mod repeats;
pub mod scope;
pub mod select;
pub mod stores;
mod terms;
pub mod update;
pub mod validate;
