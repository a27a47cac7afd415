//! File locks that nothing else in the process can release.
//!
//! SQLite takes POSIX locks, which belong to the process. Another build of it, such as
//! `node:sqlite`, does not see them, and closing any descriptor of the file drops them all, as a
//! mere copy does. Whoever comes next then believes that it is alone, and deletes the log that we
//! are writing to. So on Unix our build takes open file description locks instead. They belong to a
//! descriptor, and conflict with POSIX locks of any process, this one included. The locks of Windows
//! belong to a handle already.

#![allow(unsafe_code, reason = "the standard library cannot lock a part of a file")]

#[cfg(unix)]
mod descriptors;
#[cfg(unix)]
mod system_calls;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(windows)]
pub use self::windows::LockedByte;
#[cfg(unix)]
pub use self::{system_calls::prepare_sqlite, unix::LockedByte};

#[cfg(windows)]
pub fn prepare_sqlite() {}
