//! Exact cosine search.
//!
//! The file holds unit vectors as `f32`. Memory holds them rounded to a byte a component, which is
//! a quarter as much to scan, and how far each was moved by that. So a scan gives every document a
//! score that its true one cannot exceed, and only the few that might win are read from the file.

use rusqlite::Connection;

use super::indexes;
use super::loaded_documents::LoadedDocuments;
use super::ranking::Candidate;
use crate::backends::memory::UnitVector;
use crate::backends::memory::terms::text_of;
use crate::backends::sqlite::failure::Outcome;
use crate::workers::memory::sections::Section;

/// Keeps [`dot`] within an `i32`.
const MAX_DIMENSIONS: (usize, &str) = (65_536, "An embedding has at most 65536 dimensions");
/// Covers the rounding of `f32` arithmetic in a bound.
const SLACK: f32 = 1e-4;

impl UnitVector {
    fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)).collect())
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|it| it.to_le_bytes()).collect()
    }

    /// The nearest multiples of `step`, and their distance from this vector.
    fn rounded(&self, step: f32) -> (Vec<i16>, f32) {
        let per_step = step.recip();
        let round = |it: &f32| (it * per_step + 0.5_f32.copysign(*it)) as i16;
        let multiples: Vec<_> = self.0.iter().map(round).collect();
        let errors = self.0.iter().zip(&multiples).map(|(it, &n)| it - f32::from(n) * step);
        let distance = errors.map(|error| error * error).sum::<f32>().sqrt();
        (multiples, distance)
    }
}

/// The vectors of one section, by one embedding model.
#[derive(Default)]
pub struct VectorCache {
    section: Section,
    model: String,
    /// The last document that has been embedded. All before it have been too.
    embedded: i64,
    loaded: LoadedDocuments,
    dimensions: usize,
    multiples: Vec<i8>,
    /// The step and the distance of each rounding.
    roundings: Vec<(f32, f32)>,
}

impl VectorCache {
    pub fn new(section: Section, model: String) -> Self {
        Self { section, model, ..Self::default() }
    }

    /// The next documents that lack a vector, with their text.
    pub fn unembedded(
        &mut self,
        connection: &Connection,
        limit: u32,
    ) -> Outcome<Vec<(i64, String)>> {
        self.refresh(connection)?;
        let documents = indexes::contents(connection, self.section, self.embedded, limit)?;
        Ok(documents.into_iter().map(|(it, content)| (it, text_of(content.as_deref()))).collect())
    }

    /// Stores what `unembedded` asked for. A document without text has no vector.
    pub fn store(
        &mut self,
        connection: &mut Connection,
        vectors: &[(i64, Option<UnitVector>)],
    ) -> Outcome<()> {
        let transaction = connection.transaction()?;
        // Meanwhile another process may have stored vectors, or changed a record.
        self.refresh(&transaction)?;
        let sql = "INSERT OR IGNORE INTO ditto_vectors
            SELECT document, ?, ? FROM ditto_documents WHERE document = ?";
        for (document, vector) in vectors {
            vector.iter().try_for_each(|vector| self.check(vector))?;
            let bytes = vector.as_ref().map(UnitVector::to_bytes).unwrap_or_default();
            transaction.prepare_cached(sql)?.execute((&self.model, bytes, document))?;
        }
        Ok(transaction.commit()?)
    }

    /// Every document that has a vector, with a bound on its cosine.
    pub fn candidates(
        &mut self,
        connection: &Connection,
        query: &UnitVector,
        among: Option<&[i64]>,
    ) -> Outcome<Vec<Candidate>> {
        self.refresh(connection)?;
        self.check(query)?;
        let query_step = f32::from(i16::MAX).recip();
        let (query, query_distance) = query.rounded(query_step);
        let bounded = |slot: usize| {
            let (step, distance) = self.roundings[slot];
            let multiples = &self.multiples[slot * self.dimensions..][..self.dimensions];
            let estimate = dot(multiples, &query) as f32 * step * query_step;
            // By Cauchy-Schwarz, a vector moved by `d` moves its product with a unit one by at most `d`.
            let margin = distance + query_distance * (1.0 + distance) + SLACK;
            Candidate::new((estimate + margin).min(1.0), self.loaded.documents[slot])
        };
        Ok(self.loaded.live_slots(among).into_iter().map(bounded).collect())
    }

    pub fn cosine(
        &self,
        connection: &Connection,
        query: &UnitVector,
        document: i64,
    ) -> Outcome<f64> {
        let sql = "SELECT vector FROM ditto_vectors WHERE document = ? AND model = ?";
        let mut statement = connection.prepare_cached(sql)?;
        let bytes: Vec<u8> = statement.query_row((document, &self.model), |row| row.get(0))?;
        let pairs = UnitVector::from_bytes(&bytes).0.into_iter().zip(&query.0);
        let product =
            pairs.fold(0.0, |sum, (left, &right)| sum + f64::from(left) * f64::from(right));
        Ok(product.clamp(-1.0, 1.0))
    }

    fn check(&self, vector: &UnitVector) -> Outcome<()> {
        let stored = (self.loaded.live_count > 0).then_some(self.dimensions);
        Ok(vector.check(stored, MAX_DIMENSIONS)?)
    }

    fn refresh(&mut self, connection: &Connection) -> Outcome<()> {
        if self.loaded.mark_removed(connection, self.section)? && self.loaded.is_sparse() {
            *self = Self::new(self.section, std::mem::take(&mut self.model));
        }
        let sql = "SELECT document, vector FROM ditto_vectors v CROSS JOIN ditto_documents USING (document)
            WHERE v.document > ? AND model = ? AND section = ? ORDER BY v.document";
        let mut statement = connection.prepare_cached(sql)?;
        let mut rows = statement.query((self.embedded, &self.model, self.section as i64))?;
        while let Some(row) = rows.next()? {
            let (document, bytes) = <(i64, Vec<u8>)>::try_from(row)?;
            if !bytes.is_empty() {
                self.add(document, &UnitVector::from_bytes(&bytes))?;
            }
            self.embedded = document;
        }
        Ok(())
    }

    fn add(&mut self, document: i64, vector: &UnitVector) -> Outcome<()> {
        self.check(vector)?;
        let largest = vector.0.iter().fold(f32::EPSILON, |most, it| most.max(it.abs()));
        let step = largest / f32::from(i8::MAX);
        let (multiples, distance) = vector.rounded(step);
        self.dimensions = multiples.len();
        self.multiples.extend(multiples.iter().map(|&multiple| multiple as i8));
        self.roundings.push((step, distance));
        self.loaded.push(document);
        Ok(())
    }
}

/// Integer sums can be reordered, so this compiles to SSE2 or NEON multiply-adds.
fn dot(left: &[i8], right: &[i16]) -> i32 {
    left.iter().zip(right).map(|(&left, &right)| i32::from(left) * i32::from(right)).sum()
}
