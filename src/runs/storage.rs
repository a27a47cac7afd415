//! The port through which runs are kept. A storage holds text, and knows no rule of a run.
//!
//! Each operation is atomic, and a write is on disk when it has succeeded. `tests/storage.rs` is
//! the suite that every storage must pass.

use crate::runtime::graph::Later;

/// A storage's number for a run. Later runs have greater ones, and none is used twice.
pub type RunKey = i64;

/// A piece of a value is named by a digest of its text.
pub type PieceName = u128;

pub trait Storage {
    fn create(&self, run: NewRun) -> Later<'_, Created>;
    fn find(&self, id: &str) -> Later<'_, Option<StoredRun>>;
    /// Gives the run as it was. Unless its holder was alive, this storage now holds it.
    fn claim(&self, id: &str) -> Later<'_, Option<StoredRun>>;
    /// Does nothing unless this storage holds the run.
    fn append(&self, run: RunKey, batch: Batch, then: Holding) -> Later<'_, Appended>;
    /// Sets `cancelled_at` unless it is set, whoever holds the run. Nothing else changes that.
    fn cancel(&self, run: RunKey, at: i64) -> Later<'_, ()>;
    /// Lets go of a run as a holder that has died would, even if nothing can be written.
    fn abandon(&self, run: RunKey) -> Later<'_, ()>;
    /// In order. Nothing if the run is gone.
    fn entries(&self, run: RunKey, range: EntryRange) -> Later<'_, Option<Vec<StoredEntry>>>;
    /// The texts of those of the pieces that there are, in any order.
    fn pieces(&self, names: Vec<PieceName>) -> Later<'_, Vec<(PieceName, String)>>;
    /// Newest first.
    fn list(&self, range: RunRange) -> Later<'_, Vec<StoredRun>>;
    /// Deletes each run that is still as given and has no live holder, with the pieces that no other
    /// has. Gives their ids.
    fn delete(&self, runs: Vec<StoredRun>) -> Later<'_, Vec<String>>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredRun {
    pub key: RunKey,
    pub id: String,
    pub holder: Holder,
    pub created_at: i64,
    pub cancelled_at: Option<i64>,
    pub entry_count: u64,
    pub head: Head,
}

/// What each write replaces.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    pub status: String,
    pub updated_at: i64,
    pub header: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    Nobody,
    Alive,
    Dead,
}

/// Whether the storage holds the run after a write.
#[derive(Clone, Copy, PartialEq)]
pub enum Holding {
    Keep,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Appended {
    NotHeld,
    Done,
    /// It is written, and the run has a `cancelled_at`.
    DoneButCancelled,
}

pub struct NewRun {
    pub id: String,
    /// Kept only to list by. It is empty for a run that names none.
    pub user: String,
    /// A run, and how many of its entries to copy with their pieces. `batch` follows those.
    pub source: Option<(RunKey, u64)>,
    pub batch: Batch,
    pub then: Holding,
}

#[derive(Debug, PartialEq)]
pub enum Created {
    Run(RunKey),
    IdIsTaken,
    SourceIsGone,
}

#[derive(Default)]
pub struct Batch {
    pub head: Head,
    /// How many entries the run has with these.
    pub entry_count: u64,
    pub entries: Vec<StoredEntry>,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredEntry {
    /// Counts from 0, without gaps.
    pub number: u64,
    pub kind: String,
    pub body: String,
}

/// It may be stored already, for this run or another.
pub struct Piece {
    pub name: PieceName,
    pub text: String,
    /// No earlier entry of the run needs it.
    pub first_entry: u64,
}

pub struct EntryRange {
    pub numbers: std::ops::Range<u64>,
    /// Only these, unless there are none.
    pub kinds: &'static [&'static str],
    pub limit: usize,
}

#[derive(Clone)]
pub struct RunRange {
    /// Only runs with a lesser key.
    pub before: RunKey,
    pub user: Option<String>,
    /// Only runs whose id begins with this, which must be quick if they are few.
    pub prefix: Option<String>,
    pub only: Only,
    pub limit: usize,
}

impl RunRange {
    pub const ALL: Self =
        Self { before: RunKey::MAX, user: None, prefix: None, only: Only::All, limit: usize::MAX };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Only {
    All,
    /// Runs that have a holder, and those with this status. Servers ask for `running` and
    /// `interrupted` all the time, so those must be quick however many runs have finished, and
    /// may leave out a run that is cancelled and has no holder. `interrupted` may also leave out
    /// those whose holder is alive.
    HeldOr(&'static str),
    /// Runs that have a holder and a `cancelled_at`. This must be as quick.
    HeldAndCancelled,
    /// Runs that have a `cancelled_at`.
    Cancelled,
}
