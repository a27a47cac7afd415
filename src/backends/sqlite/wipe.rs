//! Making sure that deleted text leaves the disk.
//!
//! Every connection overwrites what it deletes (`secure_delete`). But that only adds new versions of
//! the pages to the log: the old ones stay, in the log and the file, until the log is emptied.

use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::file::{BUSY_POLL, wait_while_busy};

/// How long a wipe may be put off, and the pause between attempts.
const DELAY: Duration = Duration::from_secs(1);
/// Writers wait while a wipe waits for readers, so it soon gives up.
const BUSY_POLLS: i32 = 100;

/// When the log is next to be emptied, if it holds anything that was deleted.
#[derive(Default)]
pub struct Wipe {
    pub due: Option<Instant>,
}

impl Wipe {
    pub fn soon(&mut self) {
        self.due.get_or_insert_with(|| Instant::now() + DELAY);
    }

    /// A reader that still sees the old pages, or a full disk, puts it off.
    pub fn now(&mut self, connection: &Connection) {
        self.due = None;
        if empty_log(connection) != Ok(true) {
            self.soon();
        }
    }
}

pub fn empty_log(connection: &Connection) -> rusqlite::Result<bool> {
    connection.busy_handler(Some(|polls| {
        std::thread::sleep(BUSY_POLL);
        polls < BUSY_POLLS
    }))?;
    let is_busy = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    connection.busy_handler(Some(wait_while_busy))?;
    is_busy.map(|is_busy: bool| !is_busy)
}
