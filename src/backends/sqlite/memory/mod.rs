//! The MEMORY store's tables in SQLite. All SQL runs on the database's thread, over [`State`].

mod bulk;
mod filter;
mod fulltext;
mod indexes;
mod listing;
mod loaded_documents;
mod ranking;
mod records;
mod sections;
mod store;
mod vectors;

use rusqlite::Connection;

use self::fulltext::TextCache;
pub use self::store::Store;
use self::vectors::VectorCache;
use super::failure::{Failure, Outcome};
use super::file::{self, Migration, Schema};
use crate::backends::memory::{ERROR_CLASS, Refusal};
use crate::workers::memory::sections::Section;

const SCHEMA: Schema = Schema {
    name: "memory",
    migrations: &[
        Migration::Script(include_str!("version-1.sql")),
        Migration::Script(include_str!("version-2.sql")),
        Migration::Script(include_str!("version-3.sql")),
    ],
    always_checked_bytes: 0,
};

struct State {
    connection: Connection,
    /// Both by [`Section`].
    text: [TextCache; 3],
    vectors: [VectorCache; 3],
}

impl AsMut<Connection> for State {
    fn as_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}

impl State {
    fn open(path: &str, embedding_model: String) -> Outcome<Self> {
        let connection = file::open(path, &SCHEMA)?;
        connection.execute_batch(fulltext::POSTINGS_TABLE)?;
        Ok(Self {
            connection,
            text: Section::ALL.map(TextCache::new),
            vectors: Section::ALL.map(|section| VectorCache::new(section, embedding_model.clone())),
        })
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal { code, message }: Refusal) -> Self {
        Self::Refused { class: ERROR_CLASS, code, message: message.into() }
    }
}
