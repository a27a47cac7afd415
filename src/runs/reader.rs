//! Reading a journal a page at a time.

use std::ops::Range;
use std::vec;

use super::entry::Entry;
use super::not_found;
use super::storage::{EntryRange, Storage, StoredEntry, StoredRun};
use super::values::Unpacker;
use crate::error::Result;
use crate::value::Value;

const PAGE: usize = 512;

/// Sees the run as it was when it was found, however that goes on meanwhile.
pub struct Reader<'a> {
    storage: &'a dyn Storage,
    run: &'a StoredRun,
    kinds: &'static [&'static str],
    unread: Range<u64>,
    page: vec::IntoIter<StoredEntry>,
    unpacker: Unpacker,
}

impl<'a> Reader<'a> {
    pub fn new(storage: &'a dyn Storage, run: &'a StoredRun, from: u64) -> Self {
        let (page, unpacker) = Default::default();
        Self { storage, run, kinds: &[], unread: from..run.entry_count, page, unpacker }
    }

    pub fn only(self, kinds: &'static [&'static str]) -> Self {
        Self { kinds, ..self }
    }

    /// The next entry with its number. Its values are still packed.
    pub async fn next(&mut self) -> Result<Option<(u64, Entry)>> {
        if self.page.len() == 0 && !self.unread.is_empty() {
            let range = EntryRange { numbers: self.unread.clone(), kinds: self.kinds, limit: PAGE };
            let page = self.storage.entries(self.run.key, range).await?;
            let page = page.ok_or_else(|| not_found(&self.run.id))?;
            self.unread.start = page.get(PAGE - 1).map_or(self.unread.end, |last| last.number + 1);
            self.page = page.into_iter();
        }
        self.page.next().map(|it| Ok((it.number, Entry::read(&it)?))).transpose()
    }

    pub async fn unpack(&mut self, values: Vec<&mut Value>) -> Result<()> {
        self.unpacker.unpack(self.storage, values).await
    }
}
