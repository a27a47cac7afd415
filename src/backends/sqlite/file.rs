//! Opening a file that other processes may be using, or creating, at the same moment.
//!
//! Nothing is written until the file is known to be one that this version understands.

use std::thread::sleep;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior};

use super::failure::{Failure, Outcome};
use super::{locks, unused_space, wipe};

/// SQLite's own timeout backs off to 100 ms, and so keeps missing the gaps that a busy writer leaves.
pub const BUSY_POLL: Duration = Duration::from_millis(1);
const BUSY_POLLS: i32 = 5000;

/// The tables of one store. Each has its own row in `ditto_schema`, so stores can share a file.
pub struct Schema {
    pub name: &'static str,
    /// The one at index `n` takes version `n` to `n + 1`. A released one is never edited.
    pub migrations: &'static [Migration],
    /// A file up to this size is read whole for damage on each opening, and a larger one only
    /// before a migration.
    pub always_checked_bytes: i64,
}

/// All that a file needs run in one transaction, so one that is cut off changes nothing.
#[derive(Debug)]
pub enum Migration {
    Script(&'static str),
    Code(fn(&Connection) -> Outcome<()>),
}

/// A connection in WAL mode to a file at the latest version of `schema`. On Unix, a new file is
/// for its user alone. What is deleted is overwritten, but is gone only after `Session::wipe`.
pub fn open(path: &str, schema: &Schema) -> Outcome<Connection> {
    let mut connection = connect(path)?;
    let is_current = schema.missing_from(&connection)?.is_empty();
    if !is_current || size_of_file(&connection)? <= schema.always_checked_bytes {
        check_integrity(&connection)?;
    }
    enter_wal_mode(&connection)?;
    if !is_current {
        let is_new = !connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
        schema.migrate(&mut connection)?;
        // Whatever wrote the file before may have left deleted text in it. The store works without
        // this, so a busy file or a full disk is no reason to refuse it.
        if !is_new && connection.execute_batch("VACUUM").is_ok() {
            let _left_to_the_next_wipe = wipe::empty_log(&connection);
        }
    }
    Ok(connection)
}

fn connect(path: &str) -> Outcome<Connection> {
    locks::prepare_sqlite();
    let mut connection = Connection::open(path)?;
    unused_space::clear_on_writing(&connection);
    connection.busy_handler(Some(wait_while_busy))?;
    connection.set_transaction_behavior(TransactionBehavior::Immediate);
    connection.set_prepared_statement_cache_capacity(64);
    // On macOS an ordinary sync leaves the data in the drive's cache, which a power cut empties.
    connection.execute_batch("PRAGMA secure_delete = ON; PRAGMA fullfsync = ON")?;
    Ok(connection)
}

/// A transaction that only reads, and so waits for no writer.
pub fn snapshot(connection: &mut Connection) -> Outcome<Transaction<'_>> {
    Ok(connection.transaction_with_behavior(TransactionBehavior::Deferred)?)
}

pub fn wait_while_busy(polls: i32) -> bool {
    sleep(BUSY_POLL);
    polls < BUSY_POLLS
}

fn size_of_file(connection: &Connection) -> Outcome<i64> {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    Ok(connection.query_row(sql, [], |row| row.get(0))?)
}

fn check_integrity(connection: &Connection) -> Outcome<()> {
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(Failure::Broken("the file is corrupt".into())) }
}

/// The switch upgrades a read lock, for which SQLite does not call the busy handler.
fn enter_wal_mode(connection: &Connection) -> Outcome<()> {
    let deadline = std::time::Instant::now() + BUSY_POLL * BUSY_POLLS.unsigned_abs();
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get::<_, String>(0)) {
            Ok(mode) if mode == "wal" => return Ok(()),
            Ok(_) => return Err(Failure::Broken("the path is not that of a lasting file".into())),
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && std::time::Instant::now() < deadline =>
            {
                sleep(BUSY_POLL);
            }
            Err(error) => return Err(error.into()),
        }
    }
}

impl Schema {
    /// The migrations that the file has yet to see.
    fn missing_from(&self, connection: &Connection) -> Outcome<&[Migration]> {
        // `table_exists` answers from a cached schema, and would miss another process's migration.
        let sql = "SELECT 1 FROM sqlite_schema WHERE name = 'ditto_schema'";
        if !connection.prepare(sql)?.exists([])? {
            return Ok(self.migrations);
        }
        let sql = "SELECT version FROM ditto_schema WHERE name = ?";
        let version = connection.query_row(sql, [self.name], |row| row.get(0)).optional()?;
        let version: u32 = version.unwrap_or(0);
        self.migrations.get(version as usize..).ok_or_else(|| {
            let (name, known) = (self.name, self.migrations.len());
            Failure::Broken(format!(
                "the file has {name} schema version {version}, newer than the supported {known}"
            ))
        })
    }

    fn migrate(&self, connection: &mut Connection) -> Outcome<()> {
        let transaction = connection.transaction()?;
        // Asked again under the lock, as another process may have come first.
        for migration in self.missing_from(&transaction)? {
            match migration {
                Migration::Script(script) => transaction.execute_batch(script)?,
                Migration::Code(convert) => convert(&transaction)?,
            }
        }
        transaction.execute_batch(
            "CREATE TABLE IF NOT EXISTS ditto_schema (name TEXT PRIMARY KEY, version INTEGER NOT NULL)",
        )?;
        let row = (self.name, self.migrations.len() as u32);
        transaction.execute("REPLACE INTO ditto_schema VALUES (?, ?)", row)?;
        Ok(transaction.commit()?)
    }
}

#[cfg(test)]
pub mod tests {
    use std::path::Path;

    use super::Migration::Script;
    use super::*;

    /// A path that is removed afterwards.
    pub struct TemporaryFile(String);

    impl TemporaryFile {
        pub fn new() -> Self {
            let name = format!("ditto-{}.sqlite", crate::value::id::uuid());
            Self(std::env::temp_dir().join(name).to_str().unwrap().into())
        }

        pub fn with_database() -> Self {
            let file = Self::new();
            Self::open(&file.0);
            file
        }

        pub fn open(path: &str) -> Connection {
            open(path, &SCHEMA).unwrap()
        }

        pub fn path(&self) -> &Path {
            self.0.as_ref()
        }
    }

    impl Drop for TemporaryFile {
        fn drop(&mut self) {
            let _never_made = std::fs::remove_file(&self.0);
        }
    }

    const SCHEMA: Schema = Schema { name: "test", migrations: &[FIRST], always_checked_bytes: 0 };
    const FIRST: Migration = Script("CREATE TABLE t (a); INSERT INTO t VALUES (1)");

    #[test]
    fn migrations_run_once_each_and_whole_and_a_newer_file_is_refused() {
        let file = TemporaryFile::new();
        let sum_after = |migrations| -> Outcome<i64> {
            let connection = open(&file.0, &Schema { migrations, ..SCHEMA })?;
            Ok(connection.query_row("SELECT sum(a) FROM t", [], |row| row.get(0))?)
        };
        assert_eq!(sum_after(&[FIRST]), Ok(1));
        assert!(sum_after(&[FIRST, Script("INSERT INTO t VALUES (100); nonsense")]).is_err());
        assert_eq!(sum_after(&[FIRST, Script("INSERT INTO t VALUES (2)")]), Ok(3));
        assert_eq!(sum_after(&[FIRST, Script("INSERT INTO t VALUES (2)")]), Ok(3));
        let refusal = "the file has test schema version 2, newer than the supported 1";
        assert_eq!(sum_after(&[FIRST]), Err(Failure::Broken(refusal.into())));
    }

    #[test]
    fn a_migration_that_another_connection_ran_meanwhile_is_not_repeated() {
        let file = TemporaryFile::new();
        let mut slower = connect(&file.0).unwrap();
        enter_wal_mode(&slower).unwrap();
        assert_eq!(SCHEMA.missing_from(&slower).map(<[_]>::len), Ok(1));
        TemporaryFile::open(&file.0);
        assert_eq!(SCHEMA.migrate(&mut slower), Ok(()));
    }

    #[test]
    fn the_last_of_several_connections_removes_the_log() {
        let file = TemporaryFile::new();
        let has_log = || Path::new(&format!("{}-wal", file.0)).exists();
        let [first, second] = [(); 2].map(|()| TemporaryFile::open(&file.0));
        drop(first);
        second.execute("INSERT INTO t VALUES (2)", []).unwrap();
        assert!(has_log());
        drop(second);
        assert!(!has_log());
    }
}
