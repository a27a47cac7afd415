//! The documents that a cache has loaded. Each keeps its position, or slot, after it is removed.

use rusqlite::Connection;

use crate::backends::sqlite::failure::Outcome;
use crate::workers::memory::sections::Section;

#[derive(Default)]
pub struct LoadedDocuments {
    /// In ascending order.
    pub documents: Vec<i64>,
    pub is_live: Vec<bool>,
    pub live_count: usize,
    removals_seen: i64,
}

impl LoadedDocuments {
    pub fn last(&self) -> i64 {
        self.documents.last().copied().unwrap_or(0)
    }

    pub fn push(&mut self, document: i64) {
        self.documents.push(document);
        self.is_live.push(true);
        self.live_count += 1;
    }

    pub fn slot(&self, document: i64) -> Option<usize> {
        self.documents.binary_search(&document).ok()
    }

    /// The slots that are live, of all documents or of those listed.
    pub fn live_slots(&self, among: Option<&[i64]>) -> Vec<usize> {
        let is_live = |&slot: &usize| self.is_live[slot];
        match among {
            Some(listed) => listed.iter().filter_map(|&it| self.slot(it)).filter(is_live).collect(),
            None => (0..self.documents.len()).filter(is_live).collect(),
        }
    }

    /// Marks the documents that any process has removed. Tells whether there may have been some.
    pub fn mark_removed(&mut self, connection: &Connection, section: Section) -> Outcome<bool> {
        let mut total = connection.prepare_cached("SELECT total FROM ditto_removals")?;
        let total = total.query_row([], |row| row.get(0))?;
        if total == self.removals_seen {
            return Ok(false);
        }
        let sql =
            "SELECT document FROM ditto_documents WHERE section = ? AND document <= ? ORDER BY 1";
        let mut statement = connection.prepare_cached(sql)?;
        let remaining = statement.query_map([section as i64, self.last()], |row| row.get(0))?;
        let remaining = remaining.collect::<Result<Vec<i64>, _>>()?;
        self.is_live =
            self.documents.iter().map(|it| remaining.binary_search(it).is_ok()).collect();
        self.live_count = self.is_live.iter().filter(|&&is_live| is_live).count();
        self.removals_seen = total;
        Ok(true)
    }

    /// Whether the cache is mostly waste, and better loaded afresh.
    pub fn is_sparse(&self) -> bool {
        self.live_count * 2 < self.documents.len()
    }
}
