//! What the built-in MEMORY stores share: reading a request, the meaning of a filter, an order and a
//! search, and the answer. Each database supplies [`Tables`].

mod embedding;
mod filter;
pub mod keyword;
mod listing;
mod ranking;
mod record;
mod request_text;
mod store;
pub mod terms;

pub use self::embedding::{Embedding, KnownVectors, UnitVector};
pub use self::filter::{Field, Filter, Scalar, Test};
pub use self::listing::Listing;
pub use self::ranking::{BM25_B, BM25_K1, Hits, Ranking};
pub use self::record::{Change, NOT_FOUND, Record, WrittenKeys, check_size};
pub use self::request_text::RequestText;
pub use self::store::Store;
use crate::error::{Error, Result};
use crate::workers::memory::sections::Section;

pub const ERROR_CLASS: &str = "MemoryError";

pub trait Backend {
    /// For one call of the store, which may take several operations.
    fn tables(&self) -> Result<impl Tables>;
}

/// Each change is whole or absent. A _document_ is a number for a record's current content, and
/// later contents have greater ones.
pub trait Tables {
    /// By ascending id.
    async fn get(&self, ids: Vec<String>, keys: Vec<String>) -> Result<Vec<Record>>;
    /// Up to one more than the limit, which tells that there is a further page.
    async fn list(&self, listing: Listing) -> Result<Vec<Record>>;
    /// The best by terms and then the best by vector, as far as each is asked for.
    async fn rank(&self, ranking: Ranking) -> Result<Vec<Hits>>;
    /// For each draft, the record that was already stored under its key; `None` if it was inserted.
    async fn write(&self, drafts: Vec<Record>) -> Result<Vec<Option<Record>>>;
    /// The records as they were before each change.
    async fn update(&self, changes: Vec<Change>) -> Result<Vec<Record>>;
    /// The ids that existed, in ascending order.
    async fn delete(&self, ids: Vec<String>) -> Result<Vec<String>>;
    /// The first documents that lack a vector, with their text. None up to `after` does.
    async fn unembedded(
        &self,
        section: Section,
        after: i64,
        limit: u32,
    ) -> Result<Vec<(i64, String)>>;
    /// A document without text has no vector. One that is gone is passed over.
    async fn store_vectors(
        &self,
        section: Section,
        vectors: Vec<(i64, Option<UnitVector>)>,
    ) -> Result<()>;
}

/// The caller's doing. Unlike an [`Error`], it can come from a database's thread.
#[derive(Clone, Copy)]
pub struct Refusal {
    pub code: &'static str,
    pub message: &'static str,
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        Self::coded(ERROR_CLASS, code, message)
    }
}

fn invalid(message: &'static str) -> Refusal {
    Refusal { code: "INVALID_INPUT", message }
}
