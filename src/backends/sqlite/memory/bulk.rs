//! What a collection needs of the store besides its Nodes: replacing groups of records whole.

use rusqlite::Connection;

use super::indexes::erase_stale_text;
use super::{Store, records};
use crate::backends::memory::terms::text_of;
use crate::backends::memory::{KnownVectors, RequestText};
use crate::backends::sqlite::database::Access;
use crate::error::Result;
use crate::value::Value;
use crate::workers::memory::sections::Section;
use crate::workers::retrieval::Context;

impl Store {
    pub fn can_embed(&self) -> bool {
        self.embedding.is_available()
    }

    /// Embeds drafts before they are written, so that one which the provider refuses is never stored.
    pub async fn embed_drafts(&self, drafts: &[Value], context: &Context) -> Result<KnownVectors> {
        let mut texts = Vec::new();
        for draft in drafts {
            texts.push(text_of(Some(&RequestText::default().content(&draft.get("content")?)?)));
        }
        texts.retain(|text| !text.trim().is_empty());
        KnownVectors::of(&mut self.embedding.embedder(context)?, texts).await
    }

    /// Gives each record of `section` a vector, asking the provider for those that are not `known`.
    pub async fn embed_section(
        &self,
        section: Section,
        known: &KnownVectors,
        context: &Context,
    ) -> Result<()> {
        let mut embedder = self.embedding.embedder(context)?;
        self.embedding.catch_up(&self.backend.0.session()?, section, &mut embedder, known).await
    }

    /// In one transaction, removes the records whose keys begin with one of `prefixes`, and writes
    /// `drafts`. Those keys must go on in ASCII.
    pub async fn replace(&self, prefixes: Vec<String>, drafts: &[Value]) -> Result<()> {
        let mut text = RequestText::default();
        let record = |draft: &Value| text.new_record(draft.fields(["key", "content", "metadata"])?);
        let drafts = drafts.iter().map(record).collect::<Result<Vec<_>>>()?;
        let replace = move |connection: &Connection| {
            let sql =
                "DELETE FROM memories WHERE memory_key >= ?1 AND memory_key < ?1 || char(128)";
            for prefix in &prefixes {
                connection.prepare_cached(sql)?.execute([prefix])?;
            }
            erase_stale_text(connection)?;
            records::write(connection, &drafts).map(drop)
        };
        self.backend.0.session()?.transact("replace", Access::Overwrite, replace).await
    }
}
