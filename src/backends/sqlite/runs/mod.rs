//! Runs in a SQLite file: the [`Storage`] port, with the SQL in `tables`.
//!
//! Every commit is synced. The appends that wait for the database's thread share one.

mod tables;
mod version_1;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use futures_util::FutureExt;
use rusqlite::Connection;

use super::database::{Access, Database, Session};
use super::failure::{Failure, Outcome};
use super::file::{self, Migration, Schema};
use super::presence::Presence;
use crate::backends::Io;
use crate::error::Result;
use crate::runs::invalid;
use crate::runs::storage::{
    Appended, Batch, Created, EntryRange, Holder, Holding, NewRun, PieceName, RunKey, RunRange,
    Storage, StoredEntry, StoredRun,
};
use crate::runtime::graph::Later;
use crate::value::Value;

const SCHEMA: Schema = Schema {
    name: "runs",
    migrations: &[
        Migration::Script(include_str!("version-1.sql")),
        Migration::Code(version_1::migrate),
    ],
    always_checked_bytes: 64 << 20,
};

/// So that deleting many runs does not keep other processes waiting for longer than they will.
const DELETED_AT_ONCE: usize = 32;

pub struct RunFile {
    database: Database<State>,
    holders: Weak<Holders>,
}

struct State {
    connection: Connection,
    /// Goes with the connection, so that a store which is closed holds no run.
    holders: Arc<Holders>,
}

impl AsMut<Connection> for State {
    fn as_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}

impl RunFile {
    /// `anchor` is any object of the host's.
    pub fn open(path: &Value, anchor: &Value) -> Result<Self> {
        let path = path.as_nonempty().filter(|path| *path != ":memory:");
        let path = path.ok_or_else(|| invalid("A run store needs the path of a file"))?;
        let (connection, presence) =
            connect(&path.to_utf8()).map_err(|failure| failure.on_opening(&path))?;
        let holders = Arc::new(Holders { presence, abandoned: Mutex::default() });
        let (weak, state) = (Arc::downgrade(&holders), State { connection, holders });
        Ok(Self { database: Database::start(Io::of(anchor)?, state)?, holders: weak })
    }

    pub fn session(&self) -> Result<RunSession> {
        Ok(RunSession { session: self.database.session()?, holders: self.holders.clone() })
    }

    pub async fn close(&self) -> Result<()> {
        self.database.close().await
    }
}

fn connect(path: &str) -> Outcome<(Connection, Presence)> {
    let connection = file::open(path, &SCHEMA)?;
    connection.execute_batch("PRAGMA synchronous = FULL")?;
    let presence = Presence::announce(connection.path().unwrap_or(path).as_ref())?;
    Ok((connection, presence))
}

/// Tells whose runs are being advanced.
struct Holders {
    presence: Presence,
    /// Runs that still name us as their holder, because nothing could be written.
    abandoned: Mutex<HashSet<RunKey>>,
}

impl Holders {
    fn own(&self) -> i64 {
        self.presence.id()
    }

    fn abandoned(&self) -> MutexGuard<'_, HashSet<RunKey>> {
        self.abandoned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn of(&self, run: RunKey, holder: Option<i64>) -> Outcome<Holder> {
        let is_alive = match holder {
            None => return Ok(Holder::Nobody),
            Some(holder) if holder == self.own() => !self.abandoned().contains(&run),
            Some(holder) => self.presence.is_alive(holder)?,
        };
        Ok(if is_alive { Holder::Alive } else { Holder::Dead })
    }
}

/// The use of a [`RunFile`] for one call. Closing waits for it.
pub struct RunSession {
    session: Session<State>,
    holders: Weak<Holders>,
}

impl RunSession {
    fn transact<T: Send + 'static>(
        &self,
        operation: &'static str,
        access: Access,
        work: impl Fn(&Connection, &Holders) -> Outcome<T> + Send + 'static,
    ) -> Later<'_, T> {
        let holders = self.holders.clone();
        let work = move |connection: &Connection| {
            let closed = || Failure::Broken("the store is closed".into());
            work(connection, &*holders.upgrade().ok_or_else(closed)?)
        };
        self.session.transact(operation, access, work).boxed_local()
    }
}

impl Storage for RunSession {
    fn create(&self, run: NewRun) -> Later<'_, Created> {
        self.transact("create", Access::Write, move |connection, holders| {
            tables::create(connection, &run, holders.own())
        })
    }

    fn find(&self, id: &str) -> Later<'_, Option<StoredRun>> {
        let id = id.to_owned();
        self.transact("find", Access::Read, move |it, holders| tables::find(it, holders, &id))
    }

    /// By itself, since the run stops being abandoned only with the commit.
    fn claim(&self, id: &str) -> Later<'_, Option<StoredRun>> {
        let id = id.to_owned();
        let claim = move |State { connection, holders }: &mut State| {
            let transaction = connection.transaction()?;
            let run = tables::find(&transaction, holders, &id)?;
            if let Some(run) = run.as_ref().filter(|run| run.holder != Holder::Alive) {
                tables::set_holder(&transaction, run.key, holders.own())?;
                transaction.commit()?;
                holders.abandoned().remove(&run.key);
            }
            Ok(run)
        };
        self.session.run("claim", claim).boxed_local()
    }

    fn append(&self, run: RunKey, batch: Batch, then: Holding) -> Later<'_, Appended> {
        self.transact("append", Access::Write, move |connection, holders| {
            tables::append(connection, run, &batch, holders.own(), then)
        })
    }

    fn cancel(&self, run: RunKey, at: i64) -> Later<'_, ()> {
        self.transact("cancel", Access::Write, move |it, _| tables::cancel(it, run, at))
    }

    fn abandon(&self, run: RunKey) -> Later<'_, ()> {
        let abandon = move |State { connection, holders }: &mut State| {
            holders.abandoned().insert(run);
            tables::orphan(connection, run, holders.own())?;
            holders.abandoned().remove(&run);
            Ok(())
        };
        self.session.run("abandon", abandon).boxed_local()
    }

    fn entries(&self, run: RunKey, range: EntryRange) -> Later<'_, Option<Vec<StoredEntry>>> {
        self.transact("entries", Access::Read, move |it, _| tables::entries(it, run, &range))
    }

    fn pieces(&self, names: Vec<PieceName>) -> Later<'_, Vec<(PieceName, String)>> {
        self.transact("pieces", Access::Read, move |it, _| tables::pieces(it, &names))
    }

    fn list(&self, range: RunRange) -> Later<'_, Vec<StoredRun>> {
        self.transact("list", Access::Read, move |it, holders| tables::list(it, holders, &range))
    }

    fn delete(&self, runs: Vec<StoredRun>) -> Later<'_, Vec<String>> {
        Box::pin(async move {
            let mut deleted = Vec::new();
            for runs in runs.chunks(DELETED_AT_ONCE).map(<[_]>::to_vec) {
                let delete =
                    move |it: &Connection, holders: &Holders| tables::delete(it, holders, &runs);
                deleted.extend(self.transact("delete", Access::Overwrite, delete).await?);
            }
            if !deleted.is_empty() {
                self.session.wipe().await?;
            }
            Ok(deleted)
        })
    }
}

#[cfg(test)]
mod tests;
