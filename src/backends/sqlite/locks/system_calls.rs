//! The three system calls of the bundled SQLite that go through `descriptors`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Once;

use rusqlite::ffi;

use super::descriptors::{self, Owner};

/// Must come before the first connection. No other SQLite in the process is affected.
pub fn prepare_sqlite() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        replace(c"open", open as *const ());
        replace(c"close", close as *const ());
        replace(c"fcntl", fcntl as *const ());
    });
}

fn replace(name: &CStr, function: *const ()) {
    // SAFETY: the default VFS lives for ever, no connection is using it yet, and SQLite casts each
    // function back to the type that it has below.
    let status = unsafe {
        let vfs = ffi::sqlite3_vfs_find(std::ptr::null());
        let set = vfs.as_ref().and_then(|vfs| vfs.xSetSystemCall);
        let function = std::mem::transmute::<*const (), ffi::sqlite3_syscall_ptr>(function);
        set.map(|set| set(vfs, name.as_ptr(), function))
    };
    assert_eq!(status, Some(ffi::SQLITE_OK), "the bundled SQLite lets {name:?} be replaced");
}

/// SQLite itself goes on to give a new `-wal` or `-shm` file the mode of its database.
unsafe extern "C" fn open(path: *const c_char, flags: c_int, _mode: c_int) -> c_int {
    // SAFETY: SQLite passes a C string.
    descriptors::open(unsafe { CStr::from_ptr(path) }, flags, Owner::Sqlite)
}

extern "C" fn close(descriptor: c_int) -> c_int {
    descriptors::close(descriptor);
    0
}

/// SQLite calls this as a variadic function, which stable Rust cannot define. The third argument
/// arrives as a fixed one would, except on Apple's processors: there it is the first on the stack,
/// after the eight registers.
unsafe extern "C" fn fcntl(
    descriptor: c_int,
    command: c_int,
    #[cfg(all(target_vendor = "apple", target_arch = "aarch64"))] _x2: usize,
    #[cfg(all(target_vendor = "apple", target_arch = "aarch64"))] _x3: usize,
    #[cfg(all(target_vendor = "apple", target_arch = "aarch64"))] _x4: usize,
    #[cfg(all(target_vendor = "apple", target_arch = "aarch64"))] _x5: usize,
    #[cfg(all(target_vendor = "apple", target_arch = "aarch64"))] _x6: usize,
    #[cfg(all(target_vendor = "apple", target_arch = "aarch64"))] _x7: usize,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: `argument` is what SQLite meant for `fcntl(2)` with this command.
    unsafe {
        match command {
            libc::F_SETLK | libc::F_GETLK => {
                descriptors::control_lock(descriptor, command, argument.cast())
            }
            _ => libc::fcntl(descriptor, command, argument),
        }
    }
}
