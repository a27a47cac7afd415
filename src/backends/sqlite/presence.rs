//! How an open store proves that it is alive, to other processes and within its own.
//!
//! It locks one byte of the database file itself, far past any data, and its id is that byte's
//! offset. There is no other file that a cleaner could remove. The system drops the lock with the
//! process, so nobody waits for a lease to expire, and a process that is merely slow stays present.

use std::ops::Range;
use std::path::Path;

use super::failure::{Failure, Outcome};
use super::locks::LockedByte;

/// Past the largest database that SQLite can make, and exact as a JavaScript number.
const IDS: Range<i64> = 1 << 52..1 << 53;

/// Ends when it is dropped, or the process dies.
pub struct Presence {
    id: i64,
    byte: LockedByte,
}

impl Presence {
    /// The file must exist. Every path that leads to it is as good as another.
    pub fn announce(database: &Path) -> Outcome<Self> {
        // The last bits of a UUID are all random.
        let id = IDS.start + (uuid::Uuid::new_v4().as_u64_pair().1 % IDS.start as u64) as i64;
        Ok(Self { id, byte: LockedByte::new(database, id).map_err(cannot_lock)? })
    }

    /// Random, so one that has ended never comes back.
    pub fn id(&self) -> i64 {
        self.id
    }

    /// Whether the presence `id`, which may be this one, is still announced on the same file.
    pub fn is_alive(&self, id: i64) -> Outcome<bool> {
        Ok(IDS.contains(&id) && self.byte.is_locked(id).map_err(cannot_lock)?)
    }
}

fn cannot_lock(error: std::io::Error) -> Failure {
    Failure::Broken(format!("cannot lock the database file: {error}"))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read};
    use std::process::{Command, Stdio};

    use super::*;
    use crate::backends::sqlite::file::tests::TemporaryFile;

    const CHILD_PATH: &str = "DITTO_TEST_PRESENCE_PATH";

    #[test]
    fn a_presence_is_seen_in_its_own_process_until_it_is_dropped() {
        let (file, other_file) = (TemporaryFile::with_database(), TemporaryFile::with_database());
        let [first, second] = [(); 2].map(|()| Presence::announce(file.path()).unwrap());
        let id = first.id();
        assert_eq!([first.is_alive(id), second.is_alive(id)], [Ok(true), Ok(true)]);
        assert_eq!(Presence::announce(other_file.path()).unwrap().is_alive(id), Ok(false));
        std::thread::spawn(move || drop(first)).join().unwrap();
        for absent in [id, 0, -1, i64::MAX] {
            assert_eq!(second.is_alive(absent), Ok(false));
        }
    }

    /// The test runs itself again, as the other process.
    #[test]
    fn a_presence_outlasts_other_uses_of_the_file_but_not_its_process() {
        if let Ok(path) = std::env::var(CHILD_PATH) {
            let presence = Presence::announce(path.as_ref()).unwrap();
            drop(Presence::announce(path.as_ref()).unwrap());
            drop(TemporaryFile::open(&path));
            std::fs::read(&path).unwrap();
            eprintln!("{}", presence.id());
            std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
            return;
        }
        let file = TemporaryFile::with_database();
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "a_presence_outlasts_other_uses"])
            .env(CHILD_PATH, file.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stderr.take().unwrap()).lines().next();
        let id = line.unwrap().unwrap().parse().unwrap();
        let observer = Presence::announce(file.path()).unwrap();
        assert_eq!(observer.is_alive(id), Ok(true));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(observer.is_alive(id), Ok(false));
    }
}
