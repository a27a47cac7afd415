//! The run store. `docs/runs.md` says what it promises.
//!
//! `store`, `recording`, `recovery` and `replay` run on the host's thread and hold the rules. The
//! SQL is in `tables`, `journal` and `values`, and runs on the database's thread, over [`State`].

mod diff;
mod holder;
mod journal;
mod pieces;
mod recording;
mod recovery;
mod replay;
mod rows;
mod store;
mod tables;
mod values;
mod writer;

use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::Connection;

use self::holder::Holder;
pub use self::recording::{Beginning, Recording};
pub use self::replay::Replay;
pub use self::store::Store;
use super::failure::{Failure, Outcome};
use super::file::{self, Schema};

const SCHEMA: Schema = Schema {
    name: "runs",
    migrations: &[include_str!("version-1.sql")],
    always_checked_bytes: 64 << 20,
};

/// The `version` of every checkpoint that the store has made.
const CHECKPOINT_VERSION: &str = "run-store";

struct State {
    connection: Connection,
    holder: Holder,
}

/// What a commit survives.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Survives {
    #[default]
    Crash,
    /// And so do all before it. This waits for the disk.
    PowerCut,
}

impl AsMut<Connection> for State {
    fn as_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}

impl State {
    fn open(path: &str) -> Outcome<Self> {
        let connection = file::open(path, &SCHEMA)?;
        // On macOS an ordinary sync leaves the data in the drive's cache, which a power cut empties.
        connection.execute_batch("PRAGMA fullfsync = ON")?;
        // SQLite has resolved the path, so every process finds the same lock files.
        let holder = Holder::beside(connection.path().unwrap_or(path));
        Ok(Self { connection, holder })
    }

    /// Reads at one moment, at which no run has a dead holder.
    fn read<T>(&mut self, work: impl FnOnce(&Connection) -> Outcome<T>) -> Outcome<T> {
        self.holder.free_orphans(&self.connection)?;
        work(&*file::snapshot(&mut self.connection)?)
    }

    fn write<T>(
        &mut self,
        survives: Survives,
        work: impl FnOnce(&Connection) -> Outcome<T>,
    ) -> Outcome<T> {
        self.connection.execute_batch(match survives {
            Survives::Crash => "PRAGMA synchronous = NORMAL",
            Survives::PowerCut => "PRAGMA synchronous = FULL",
        })?;
        let transaction = self.connection.transaction()?;
        let outcome = work(&transaction)?;
        transaction.commit()?;
        Ok(outcome)
    }
}

fn refusal(code: &'static str, message: impl Into<String>) -> Failure {
    Failure::Refused { class: "RunStoreError", code, message: message.into() }
}

fn invalid(message: impl Into<String>) -> Failure {
    refusal("INVALID_INPUT", message)
}

fn corrupt() -> Failure {
    Failure::Broken("the file is corrupt: a stored value is damaged".into())
}

/// Milliseconds since the epoch, to the microsecond.
fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as f64 / 1000.0
}
