//! A collection: the passages of one folder's documents, kept as records in a SQLite memory store.

mod folder;
mod ingest;
mod records;
mod split;

use crate::backends::Io;
use crate::backends::sqlite::memory::Store;
use crate::error::{Error, Result};
use crate::value::{Text, Value};
use crate::workers::memory::sections::DOCUMENT_KIND;

const DEFAULT_LIMIT: i64 = 5;
const MAX_LIMIT: i64 = 1000;

pub struct Collection {
    store: Store,
    io: Io,
}

impl Collection {
    /// `options` are those of the store.
    pub fn open(path: &Value, options: &Value) -> Result<Self> {
        Ok(Self { store: Store::open(path, options)?, io: Io::of(options)? })
    }

    /// The best passages: by words and meaning, or by words alone without an embedding provider.
    pub async fn search(&self, query: Value, options: Value) -> Result<Value> {
        if !query.is_string() {
            return Err(refusal("INVALID_INPUT", "The query must be a string"));
        }
        let limit = options.get("limit")?.limit_or(DEFAULT_LIMIT, MAX_LIMIT).ok_or_else(|| {
            refusal("INVALID_INPUT", format!("limit must be an integer in 1..{MAX_LIMIT}"))
        })?;
        let request = object! {
            "query" => query,
            "strategy" => if self.store.can_embed() { "hybrid" } else { "fulltext" },
            "filter" => object! { "kind" => DOCUMENT_KIND },
            "limit" => limit,
        };
        let hits = self.store.search(request, options).await?.items()?.unwrap_or_default();
        hits.iter().map(|hit| records::found_passage(&hit.get("memory")?)).collect()
    }

    pub async fn close(&self) -> Result<()> {
        self.store.close().await
    }
}

fn refusal(code: &str, message: impl Into<Text>) -> Error {
    Error::coded("MemoryError", code, message)
}
