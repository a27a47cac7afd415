//! The descriptors of database files, and the locks on them.
//!
//! SQLite settles between its own connections who may do what, and expects the system to see them
//! all as one owner. So they share one descriptor of each file, which they can because they read and
//! write only at explicit offsets.
//!
//! Closing a descriptor would drop the POSIX locks that another SQLite in this process has on the
//! file. So one that is no longer used stays open, without locks, while anyone else has a lock there.

use std::ffi::{CStr, OsStr, c_int, c_short};
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};

/// The locks of one owner are invisible to that owner, and are released together.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Sqlite,
    LockedBytes,
}

#[derive(PartialEq)]
struct Key {
    device: u64,
    inode: u64,
    access: c_int,
    owner: Owner,
}

struct Shared {
    key: Key,
    file: File,
    users: usize,
}

static OPEN: Mutex<Vec<Shared>> = Mutex::new(Vec::new());

/// As `open(2)`, which sets `errno`. A new file is for its user alone. Each success needs a [`close`].
pub fn open(path: &CStr, flags: c_int, owner: Owner) -> RawFd {
    let access = flags & libc::O_ACCMODE;
    let key_of = |it: Metadata| Key { device: it.dev(), inode: it.ino(), access, owner };
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    if flags & libc::O_EXCL == 0
        && let Ok(key) = std::fs::symlink_metadata(OsStr::from_bytes(path.to_bytes())).map(key_of)
        && let Some(shared) = open.iter_mut().find(|it| it.key == key)
    {
        shared.users += 1;
        return shared.file.as_raw_fd();
    }
    // SAFETY: `path` ends in a NUL.
    let descriptor = unsafe { libc::open(path.as_ptr(), flags | libc::O_CLOEXEC, 0o600) };
    if descriptor < 0 {
        return descriptor;
    }
    // SAFETY: it has just been opened, and only this module closes it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    let Ok(metadata) = file.metadata() else { return -1 };
    open.push(Shared { key: key_of(metadata), file, users: 1 });
    descriptor
}

/// Undoes one [`open`].
pub fn close(descriptor: RawFd) {
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(shared) = open.iter_mut().find(|it| it.file.as_raw_fd() == descriptor) {
        shared.users -= 1;
        if shared.users == 0 {
            let _nothing_to_release = set_lock(descriptor, libc::F_UNLCK as c_short, WHOLE_FILE);
        }
    }
    let is_locked = |file: &File| is_locked(file.as_raw_fd(), WHOLE_FILE).unwrap_or(false);
    open.retain(|it| it.users > 0 || is_locked(&it.file));
}

/// A start and a length.
type Range = (i64, i64);
const WHOLE_FILE: Range = (0, 0);

pub fn set_lock(descriptor: RawFd, kind: c_short, range: Range) -> io::Result<()> {
    request(descriptor, libc::F_SETLK, kind, range).map(drop)
}

/// Whether another owner, in any process, has a lock in `range`.
pub fn is_locked(descriptor: RawFd, range: Range) -> io::Result<bool> {
    let found = request(descriptor, libc::F_GETLK, libc::F_WRLCK as c_short, range)?;
    Ok(found != libc::F_UNLCK as c_short)
}

fn request(descriptor: RawFd, command: c_int, kind: c_short, range: Range) -> io::Result<c_short> {
    // SAFETY: all zeros is a valid `flock`.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_whence) = (kind, libc::SEEK_SET as c_short);
    (lock.l_start, lock.l_len) = range;
    // SAFETY: `lock` is whole, and outlives the call.
    match unsafe { control_lock(descriptor, command, &raw mut lock) } {
        0 => Ok(lock.l_type),
        _ => Err(io::Error::last_os_error()),
    }
}

/// As `fcntl(2)` with `F_SETLK` or `F_GETLK`, but for a lock that belongs to the descriptor.
///
/// # Safety
///
/// `lock` must be writable, and filled in but for `l_pid`.
pub unsafe fn control_lock(descriptor: RawFd, command: c_int, lock: *mut libc::flock) -> c_int {
    let ours = if command == libc::F_SETLK { libc::F_OFD_SETLK } else { libc::F_OFD_GETLK };
    // SAFETY: the caller vouches for `lock`.
    unsafe {
        (*lock).l_pid = 0;
        match libc::fcntl(descriptor, ours, lock) {
            // Some emulations of Linux have only POSIX locks.
            -1 if io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL) => {
                libc::fcntl(descriptor, command, lock)
            }
            outcome => outcome,
        }
    }
}
