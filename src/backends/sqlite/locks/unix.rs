//! A lock on one byte of a database file, on Unix.

use std::collections::BTreeSet;
use std::ffi::{CString, c_short};
use std::io;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::descriptors::{self, Owner};

/// The locks of this process share a descriptor for each file, so the system does not report them.
fn held() -> MutexGuard<'static, BTreeSet<(RawFd, i64)>> {
    static HELD: Mutex<BTreeSet<(RawFd, i64)>> = Mutex::new(BTreeSet::new());
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Held until it is dropped, or the process ends.
pub struct LockedByte {
    descriptor: RawFd,
    offset: i64,
}

impl LockedByte {
    /// Nobody else may be using `offset`.
    pub fn new(path: &Path, offset: i64) -> io::Result<Self> {
        let path = CString::new(path.canonicalize()?.into_os_string().into_vec())?;
        let descriptor = descriptors::open(&path, libc::O_RDONLY, Owner::LockedBytes);
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        let byte = Self { descriptor, offset };
        descriptors::set_lock(descriptor, libc::F_RDLCK as c_short, (offset, 1))?;
        held().insert((descriptor, offset));
        Ok(byte)
    }

    /// Whether anyone holds the byte at `offset` in the same file.
    pub fn is_locked(&self, offset: i64) -> io::Result<bool> {
        let is_ours = held().contains(&(self.descriptor, offset));
        Ok(is_ours || descriptors::is_locked(self.descriptor, (offset, 1))?)
    }
}

impl Drop for LockedByte {
    fn drop(&mut self) {
        let Self { descriptor, offset } = *self;
        let _never_taken = descriptors::set_lock(descriptor, libc::F_UNLCK as c_short, (offset, 1));
        held().remove(&(descriptor, offset));
        descriptors::close(descriptor);
    }
}
