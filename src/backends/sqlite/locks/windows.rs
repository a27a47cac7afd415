//! A lock on one byte of a database file, on Windows.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

/// Held until it is dropped, or the process ends.
pub struct LockedByte {
    file: File,
    offset: i64,
}

impl LockedByte {
    /// Nobody else may be using `offset`.
    pub fn new(path: &Path, offset: i64) -> io::Result<Self> {
        let file = File::open(path)?;
        lock(&file, offset, LOCKFILE_EXCLUSIVE_LOCK)?;
        Ok(Self { file, offset })
    }

    /// Whether anyone holds the byte at `offset` in the same file.
    pub fn is_locked(&self, offset: i64) -> io::Result<bool> {
        if offset == self.offset {
            return Ok(true);
        }
        // A shared lock, so that two who ask at once do not take each other for the holder.
        match lock(&self.file, offset, 0) {
            Ok(()) => {
                unlock(&self.file, offset);
                Ok(false)
            }
            Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Ok(true),
            Err(error) => Err(error),
        }
    }
}

impl Drop for LockedByte {
    /// Closing the handle would release it too, but perhaps not at once.
    fn drop(&mut self) {
        unlock(&self.file, self.offset);
    }
}

fn lock(file: &File, offset: i64, flags: u32) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.Offset = offset as u32;
    place.Anonymous.Anonymous.OffsetHigh = (offset >> 32) as u32;
    let flags = flags | LOCKFILE_FAIL_IMMEDIATELY;
    // SAFETY: the handle is open and synchronous, so `place` is not used after the call.
    match unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &raw mut place) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn unlock(file: &File, offset: i64) {
    // SAFETY: the handle is open.
    unsafe { UnlockFile(file.as_raw_handle(), offset as u32, (offset >> 32) as u32, 1, 0) };
}
