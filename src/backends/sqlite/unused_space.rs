//! Clearing the unused middle of each page, as it goes from the log into the database file.
//!
//! When SQLite moves rows between pages it can leave copies of them there, which `secure_delete`
//! never overwrites: about one deleted row in a thousand would stay readable. Its own remedy is `VACUUM`,
//! which rewrites the whole file. The file format gives those bytes no meaning, and only the log has
//! checksums. See "B-tree Pages" in <https://sqlite.org/fileformat.html>.

#![allow(unsafe_code, reason = "SQLite's file methods are a C interface")]

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rusqlite::Connection;
use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods};

/// Other pages begin with a page number. Far below 2^25 pages, none can be taken for a page of rows.
const MAX_PAGES: i64 = 1 << 24;

/// SQLite sees only `ours`, which is `original` with another `xWrite`.
#[repr(C)]
struct Methods {
    ours: sqlite3_io_methods,
    original: &'static sqlite3_io_methods,
}

pub fn clear_on_writing(connection: &Connection) {
    static MADE: Mutex<Vec<&Methods>> = Mutex::new(Vec::new());
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    let mut file: *mut sqlite3_file = std::ptr::null_mut();
    // SAFETY: the connection is open and idle, this request fills in a pointer to its file, and the
    // methods of SQLite's own files are static.
    unsafe {
        let (request, answer) = (ffi::SQLITE_FCNTL_FILE_POINTER, (&raw mut file).cast());
        ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), request, answer);
        let Some(original) = file.as_ref().and_then(|file| file.pMethods.as_ref()) else { return };
        let known = made.iter().copied().find(|it| std::ptr::eq(it.original, original));
        let methods = known.unwrap_or_else(|| {
            let ours = sqlite3_io_methods { xWrite: Some(write), ..*original };
            made.push(Box::leak(Box::new(Methods { ours, original })));
            made[made.len() - 1]
        });
        (*file).pMethods = std::ptr::from_ref(methods).cast();
    }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    bytes: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: only a file with our `Methods` comes here, and SQLite passes `length` readable bytes.
    unsafe {
        let original = (*(*file).pMethods.cast::<Methods>()).original;
        let (Some(write), Some(read_size)) = (original.xWrite, original.xFileSize) else {
            return ffi::SQLITE_IOERR_WRITE;
        };
        let (page, mut size) = (std::slice::from_raw_parts(bytes.cast(), length as usize), 0);
        if let Some(unused) = unused_range(page)
            && page[unused.clone()].iter().any(|&byte| byte != 0)
            && offset % i64::from(length) == 0
            && read_size(file, &raw mut size) == ffi::SQLITE_OK
            && size / i64::from(length) < MAX_PAGES
        {
            let mut cleared = page.to_vec();
            cleared[unused].fill(0);
            return write(file, cleared.as_ptr().cast(), length, offset);
        }
        write(file, bytes, length, offset)
    }
}

/// What lies between the cell pointers and the cells, if this is a page that can hold text.
fn unused_range(page: &[u8]) -> Option<Range<usize>> {
    if page.len() < 512 || !page.len().is_power_of_two() {
        return None;
    }
    let number_at = |at: usize| usize::from(u16::from_be_bytes([page[at], page[at + 1]]));
    let (cell_count, first_cell) = (number_at(3), number_at(5));
    let header_bytes = match page[0] {
        // An inner page of an index. A page of the pointer map may begin with 2 too, and then zeros.
        2 if cell_count > 0 => 12,
        // A leaf of an index, or of a table.
        10 | 13 => 8,
        _ => return None,
    };
    let unused = header_bytes + 2 * cell_count..first_cell;
    page.get(unused.clone()).map(|_| unused)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use crate::backends::sqlite::file::tests::TemporaryFile;
    use crate::backends::sqlite::wipe::empty_log;

    #[test]
    fn rows_that_were_moved_about_leave_no_copy_and_the_rest_are_whole() {
        for layout in ["auto_vacuum = NONE", "auto_vacuum = INCREMENTAL"] {
            let file = TemporaryFile::with_database();
            let mut connection = TemporaryFile::open(file.path().to_str().unwrap());
            let tables = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT UNIQUE)";
            connection.execute_batch(&format!("PRAGMA {layout}; VACUUM; {tables}")).unwrap();
            let (mut random, mut texts) = (fastrand::Rng::with_seed(1), vec![String::new(); 1000]);
            let transaction = connection.transaction().unwrap();
            for version in 0..10_000 {
                let (id, length) = (random.u32(..1000), random.usize(..600));
                // Some overflow their page, with bytes that look like the header of one.
                let padding = "\r\n\u{2}".repeat(if length < 20 { 3000 } else { length / 3 });
                let text = format!("<{:03}{version:05}>{padding}", random.u32(..1000));
                transaction.execute("REPLACE INTO notes VALUES (?, ?)", (id, &text)).unwrap();
                texts[id as usize] = text;
            }
            transaction.commit().unwrap();
            assert_eq!(empty_log(&connection), Ok(true));
            drop(connection);

            let live: HashSet<_> = texts.iter().filter_map(|it| it.as_bytes().get(..10)).collect();
            let bytes = std::fs::read(file.path()).unwrap();
            let is_mark = |it: &&[u8]| {
                it[0] == b'<' && it[9] == b'>' && it[1..9].iter().all(u8::is_ascii_digit)
            };
            let left = bytes.windows(10).filter(is_mark).filter(|it| !live.contains(it));
            assert_eq!(left.count(), 0, "{layout}");

            let connection = TemporaryFile::open(file.path().to_str().unwrap());
            let verdict = connection.query_row("PRAGMA integrity_check", [], |row| row.get(0));
            assert_eq!(verdict, Ok(String::from("ok")));
            let mut rows = connection.prepare("SELECT id, text FROM notes").unwrap();
            for row in rows.query_map([], |row| <(u32, String)>::try_from(row)).unwrap() {
                let (id, text) = row.unwrap();
                assert_eq!(text, texts[id as usize]);
            }
        }
    }
}
