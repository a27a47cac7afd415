//! The store's operations, each handed to the database's thread.

use rusqlite::Connection;

use super::{State, listing, ranking, records};
use crate::backends::Io;
use crate::backends::memory::{
    self, Backend, Change, Embedding, Hits, Listing, Ranking, Record, Tables, UnitVector,
};
use crate::backends::sqlite::database::{Access, Database, Session};
use crate::error::{Error, Result};
use crate::value::Value;
use crate::workers::memory::sections::Section;

pub type Store = memory::Store<MemoryFile>;

pub struct MemoryFile(pub(super) Database<State>);

impl Store {
    pub fn open(path: &Value, options: &Value) -> Result<Self> {
        let path = (path.as_nonempty().filter(|path| *path != ":memory:"))
            .ok_or_else(|| Error::new("Use a persistent MEMORY database path"))?;
        let (io, embedding) = (Io::of(options)?, Embedding::of(options)?);
        let state = State::open(&path.to_utf8(), embedding.model.to_utf8().into())
            .map_err(|failure| failure.on_opening(&path))?;
        Ok(Self { backend: MemoryFile(Database::start(io, state)?), embedding })
    }

    pub async fn close(&self) -> Result<()> {
        self.backend.0.close().await
    }
}

impl Backend for MemoryFile {
    fn tables(&self) -> Result<impl Tables> {
        self.0.session()
    }
}

impl Tables for Session<State> {
    async fn get(&self, ids: Vec<String>, keys: Vec<String>) -> Result<Vec<Record>> {
        self.transact("get", Access::Read, move |it| records::get(it, &ids, &keys)).await
    }

    async fn list(&self, listing: Listing) -> Result<Vec<Record>> {
        let operation = if listing.keyword.is_some() { "search" } else { "query" };
        self.run(operation, move |it| listing::read(&listing, &mut it.connection)).await
    }

    async fn rank(&self, ranking: Ranking) -> Result<Vec<Hits>> {
        self.run("search", move |state| ranking::read(&ranking, state)).await
    }

    async fn write(&self, drafts: Vec<Record>) -> Result<Vec<Option<Record>>> {
        self.transact("write", Access::Write, move |it| records::write(it, &drafts)).await
    }

    async fn update(&self, changes: Vec<Change>) -> Result<Vec<Record>> {
        self.transact("update", Access::Overwrite, move |it| records::update(it, &changes)).await
    }

    async fn delete(&self, ids: Vec<String>) -> Result<Vec<String>> {
        let delete = move |it: &Connection| records::delete(it, &ids);
        let deleted = self.transact("delete", Access::Overwrite, delete).await?;
        if !deleted.is_empty() {
            self.wipe().await?;
        }
        Ok(deleted)
    }

    /// The cache knows for itself how far the documents have their vectors.
    async fn unembedded(&self, section: Section, _: i64, limit: u32) -> Result<Vec<(i64, String)>> {
        let at = section as usize;
        self.run("unembedded", move |it| it.vectors[at].unembedded(&it.connection, limit)).await
    }

    async fn store_vectors(
        &self,
        section: Section,
        vectors: Vec<(i64, Option<UnitVector>)>,
    ) -> Result<()> {
        let at = section as usize;
        self.run("storeVectors", move |it| it.vectors[at].store(&mut it.connection, &vectors)).await
    }
}
