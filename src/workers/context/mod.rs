//! The CONTEXT Worker.
//!
//! Items stay in JavaScript, as frozen copies. The core reads each one once, keeps the
//! [`item_info`] that its rules need, and answers by index. [`cache`] remembers that for the Contexts
//! that were handed out, so a later call on one of them reads only what is new.

pub mod budget;
pub mod call;
pub mod canonical;
pub mod compress;
pub mod draft;
mod elements;
pub mod errors;
pub mod execution;
pub mod item_info;
mod groups;
pub mod list;
pub mod load;
pub mod policy;
pub mod rag;
pub mod rank;
pub mod scope;
pub mod select;
pub mod host;
pub mod stores;
mod terms;
mod cache;
pub mod update;
pub mod validate;
