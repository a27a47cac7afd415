//! BM25 over the FTS5 index.
//!
//! FTS5's own `bm25()` reads a row for every match, and a common word matches most records. So the
//! postings of each term are read from it once, kept up to date in memory, and scored from there.
//! A term is a bound value, and no query ever meets the syntax of `MATCH`.

use foldhash::HashMap;
use rusqlite::Connection;

use super::loaded_documents::LoadedDocuments;
use super::ranking::Candidate;
use crate::backends::memory::{BM25_B as B, BM25_K1 as K1};
use crate::backends::sqlite::failure::Outcome;
use crate::workers::memory::sections::Section;

pub const POSTINGS_TABLE: &str =
    "CREATE VIRTUAL TABLE temp.ditto_postings USING fts5vocab (main, ditto_terms, instance)";

/// In postings, of 8 bytes each.
const MAX_CACHED: usize = 8 << 20;
/// What a cached term costs besides its postings, in the same unit.
const TERM_WEIGHT: usize = 16;
/// Past this many new documents, reading postings again is cheaper than extending them.
const MAX_APPENDED: u32 = 2000;

#[derive(Default)]
pub struct TextCache {
    section: Section,
    loaded: LoadedDocuments,
    lengths: Vec<f32>,
    total_length: f64,
    postings: HashMap<String, Vec<Posting>>,
    weight: usize,
}

struct Posting {
    slot: u32,
    frequency: f32,
}

impl TextCache {
    pub fn new(section: Section) -> Self {
        Self { section, ..Self::default() }
    }

    /// The documents that have any of `terms`, with their scores. The index must be current.
    pub fn candidates(
        &mut self,
        connection: &Connection,
        terms: &[String],
        among: Option<&[i64]>,
    ) -> Outcome<Vec<Candidate>> {
        self.refresh(connection).inspect_err(|_| *self = Self::new(self.section))?;
        let count = self.loaded.live_count as f64;
        let per_length = K1 * B * (count / self.total_length) as f32;
        let mut scores = vec![0.0; self.lengths.len()];
        for term in terms {
            self.load(connection, term)?;
            let postings = &self.postings[term];
            let matches =
                postings.iter().filter(|it| self.loaded.is_live[it.slot as usize]).count();
            let rarity = ((count + 1.0) / (matches as f64 + 0.5)).ln() as f32;
            for &Posting { slot, frequency } in postings {
                let damping = K1 * (1.0 - B) + per_length * self.lengths[slot as usize];
                scores[slot as usize] += rarity * (K1 + 1.0) * frequency / (frequency + damping);
            }
        }
        let slots = self.loaded.live_slots(among).into_iter().filter(|&slot| scores[slot] > 0.0);
        Ok(slots.map(|slot| Candidate::new(scores[slot], self.loaded.documents[slot])).collect())
    }

    fn refresh(&mut self, connection: &Connection) -> Outcome<()> {
        if self.loaded.mark_removed(connection, self.section)? {
            if self.loaded.is_sparse() {
                *self = Self::new(self.section);
            }
            let slots = self.loaded.live_slots(None).into_iter();
            self.total_length = slots.map(|slot| f64::from(self.lengths[slot])).sum();
        }
        let (last, known) = (self.loaded.last(), self.lengths.len());
        let sql = "SELECT document, term_count FROM ditto_documents
            WHERE section = ? AND document > ? ORDER BY 1";
        let mut statement = connection.prepare_cached(sql)?;
        for row in
            statement.query_map([self.section as i64, last], |row| <(i64, u32)>::try_from(row))?
        {
            let (document, length) = row?;
            self.loaded.push(document);
            self.lengths.push(length as f32);
            self.total_length += f64::from(length);
        }
        if self.lengths.len() == known {
            return Ok(());
        }
        if self.lengths.len() - known > MAX_APPENDED as usize {
            self.forget_postings();
            return Ok(());
        }
        let sql = "SELECT rowid, terms FROM ditto_terms WHERE rowid > ? ORDER BY rowid";
        let mut statement = connection.prepare_cached(sql)?;
        for row in statement.query_map([last], |row| <(i64, String)>::try_from(row))? {
            let (document, terms) = row?;
            let Some(slot) = self.loaded.slot(document) else { continue };
            for term in terms.split_terminator(' ') {
                if let Some(postings) = self.postings.get_mut(term) {
                    count_occurrence(postings, slot);
                    self.weight += 1;
                }
            }
        }
        Ok(())
    }

    fn load(&mut self, connection: &Connection, term: &str) -> Outcome<()> {
        if self.weight > MAX_CACHED {
            self.forget_postings();
        }
        if self.postings.contains_key(term) {
            return Ok(());
        }
        let mut postings = Vec::new();
        let mut statement =
            connection.prepare_cached("SELECT doc FROM ditto_postings WHERE term = ?")?;
        for document in statement.query_map([term], |row| row.get(0))? {
            if let Some(slot) = self.loaded.slot(document?) {
                count_occurrence(&mut postings, slot);
            }
        }
        self.weight += postings.len() + TERM_WEIGHT;
        self.postings.insert(term.into(), postings);
        Ok(())
    }

    fn forget_postings(&mut self) {
        self.postings.clear();
        self.weight = 0;
    }
}

fn count_occurrence(postings: &mut Vec<Posting>, slot: usize) {
    match postings.last_mut() {
        Some(last) if last.slot as usize == slot => last.frequency += 1.0,
        _ => postings.push(Posting { slot: slot as u32, frequency: 1.0 }),
    }
}
