//! Who may advance a run.
//!
//! While a store holds any run, it keeps a file beside the database locked, and those runs name
//! that file. The system drops the lock with its process, so nobody waits for a lease to expire,
//! and a process that is merely slow keeps its runs.

use std::fs::{File, TryLockError, remove_file};
use std::io;

use rusqlite::Connection;

use super::tables;
use crate::backends::sqlite::failure::{Failure, Outcome};

pub struct Holder {
    database: String,
    lock: Option<Lock>,
}

struct Lock {
    /// Never used again, so a file that was found unlocked stays so.
    number: i64,
    _file: File,
    runs: usize,
}

impl Holder {
    pub fn beside(database: &str) -> Self {
        Self { database: database.into(), lock: None }
    }

    /// Gives the number to put in one more run. Each call needs a [`Holder::let_go`].
    pub fn take(&mut self) -> Outcome<i64> {
        let lock = match self.lock.take() {
            Some(lock) => lock,
            None => self.new_lock().map_err(cannot_lock)?,
        };
        Ok(self.lock.insert(Lock { runs: lock.runs + 1, ..lock }).number)
    }

    pub fn let_go(&mut self) {
        match &mut self.lock {
            Some(lock) if lock.runs > 1 => lock.runs -= 1,
            _ => self.unlock(),
        }
    }

    /// Marks the runs of dead holders as interrupted.
    pub fn free_orphans(&self, connection: &Connection) -> Outcome<()> {
        for number in tables::holders(connection)? {
            if !self.is_alive(number).map_err(cannot_lock)? {
                tables::interrupt(connection, number, None)?;
                let _already_gone = remove_file(self.path(number));
            }
        }
        Ok(())
    }

    fn is_alive(&self, number: i64) -> io::Result<bool> {
        if self.lock.as_ref().is_some_and(|lock| lock.number == number) {
            return Ok(true);
        }
        // A shared lock, so that two who ask at once do not take each other for the holder.
        match File::open(self.path(number)).map(|file| file.try_lock_shared()) {
            Ok(Ok(())) => Ok(false),
            Ok(Err(TryLockError::WouldBlock)) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Ok(Err(TryLockError::Error(error))) | Err(error) => Err(error),
        }
    }

    fn new_lock(&self) -> io::Result<Lock> {
        let number = (uuid::Uuid::new_v4().as_u64_pair().0 >> 1) as i64;
        let file = File::create_new(self.path(number))?;
        file.lock()?;
        Ok(Lock { number, _file: file, runs: 0 })
    }

    fn unlock(&mut self) {
        if let Some(number) = self.lock.take().map(|lock| lock.number) {
            let _already_gone = remove_file(self.path(number));
        }
    }

    fn path(&self, number: i64) -> String {
        format!("{}-holder-{number}", self.database)
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        self.unlock();
    }
}

fn cannot_lock(error: io::Error) -> Failure {
    Failure::Broken(format!("cannot lock a file beside the database: {error}"))
}
