//! The store as the host calls it: a request becomes owned data, and an answer becomes values.
//!
//! It may be called without a MEMORY Worker in front, so it assumes nothing of a request.

use rusqlite::Connection;

use super::embedding::Embedding;
use super::filter::Filter;
use super::listing::{Listing, Order};
use super::ranking::Ranking;
use super::records::{self, Change, Record};
use super::request_text::RequestText;
use super::{State, invalid, terms};
use crate::backends::Io;
use crate::backends::sqlite::database::{Access, Database};
use crate::backends::sqlite::failure::Outcome;
use crate::error::{Error, Result};
use crate::value::{Row, Text, Value};
use crate::workers::memory::Operation;

const MAX_QUERY_BYTES: usize = 1 << 20;

pub struct Store {
    pub(super) database: Database<State>,
    pub(super) embedding: Embedding,
}

impl Store {
    pub fn open(path: &Value, options: &Value) -> Result<Self> {
        let path = (path.as_nonempty().filter(|path| *path != ":memory:"))
            .ok_or_else(|| Error::new("Use a persistent MEMORY database path"))?;
        let (io, embedding) = (Io::of(options)?, Embedding::of(options)?);
        let model =
            options.get("embeddingModel")?.defined().map_or(Some("".into()), Value::as_text);
        let model =
            model.ok_or_else(|| Error::of("TypeError", "embeddingModel must be a string"))?;
        let state = State::open(&path.to_utf8(), model.to_utf8().into())
            .map_err(|failure| failure.on_opening(&path))?;
        Ok(Self { database: Database::start(io, state)?, embedding })
    }

    pub async fn close(&self) -> Result<()> {
        self.database.close().await
    }

    pub async fn get(&self, input: Value) -> Result<Value> {
        Operation::Get.refuse_unknown_fields(&input)?;
        let [ids, keys] = input.fields(["ids", "keys"])?;
        let mut text = RequestText::default();
        let (ids, keys) = (text.names(&ids)?, text.names(&keys)?);
        let get = move |it: &Connection| records::get(it, &ids, &keys);
        items(&self.database.session()?.transact("get", Access::Read, get).await?)
    }

    pub async fn query(&self, input: Value) -> Result<Value> {
        Operation::Query.refuse_unknown_fields(&input)?;
        let [order, cursor, filter, limit] =
            input.fields(["orderBy", "cursor", "filter", "limit"])?;
        let order = Order::parse(&order)?;
        let (after, filter) = (order.place(&cursor)?, Filter::parse(&filter)?);
        let listing =
            Listing { order, after, filter, keyword: None, limit: limit_or(&limit, 100)? };
        let page = self
            .database
            .session()?
            .run("query", move |it| listing.read(&mut it.connection))
            .await?;
        let cursor = page.next_cursor.as_deref().map(Text::from_utf8);
        Ok(object! { "items" => items(&page.records)?, "nextCursor" =>? cursor })
    }

    pub async fn search(&self, input: Value, call: Value) -> Result<Value> {
        Operation::Search.refuse_unknown_fields(&input)?;
        let [query, strategy, options, filter, limit] =
            input.fields(["query", "strategy", "options", "filter", "limit"])?;
        let unsupported = || invalid("SQL example supports string keyword queries without options");
        let has_options = options.entries()?.is_some_and(|options| !options.is_empty());
        let query = query.as_text().filter(|_| !has_options).ok_or_else(unsupported)?;
        let strategy = strategy.defined().map_or(Some("keyword".into()), Value::as_text);
        let (by_terms, by_vector) = match strategy.as_deref() {
            Some("keyword") => (false, false),
            Some("fulltext") => (true, false),
            Some("vector") => (false, true),
            Some("hybrid") => (true, true),
            _ => return Err(unsupported().into()),
        };
        if query.len() > MAX_QUERY_BYTES {
            return Err(invalid("A query has at most 1048576 bytes").into());
        }
        let (filter, limit) = (Filter::parse(&filter)?, limit_or(&limit, 10)?);
        let session = self.database.session()?;

        if !by_terms && !by_vector {
            let (order, keyword) = (Order::parse(&array![])?, Some(query.to_utf8().into()));
            let listing = Listing { order, after: vec![], filter, keyword, limit };
            let page = session.run("search", move |it| listing.read(&mut it.connection)).await?;
            return page
                .records
                .iter()
                .map(|it| Ok(object! { "memory" => it.to_value()? }))
                .collect();
        }
        let mut vector = None;
        if by_vector {
            vector = self
                .embedding
                .prepare(&session, filter.section, &query, call.get("signal")?)
                .await?;
            if vector.is_none() {
                return Ok(array![]);
            }
        }
        let query = by_terms.then(|| query.to_utf8().into_owned());
        let rank = move |state: &mut State| {
            let terms = query.map(|query| terms::of_query(&query));
            Ranking { terms, vector, filter, limit }.read(state)
        };
        let hits = session.run("search", rank).await?.into_iter();
        hits.map(|(it, score)| Ok(object! { "memory" => it.to_value()?, "score" => score }))
            .collect()
    }

    pub async fn write(&self, input: Value) -> Result<Value> {
        Operation::Write.refuse_unknown_fields(&input)?;
        let (mut drafts, mut written) = (Vec::new(), Vec::new());
        let mut text = RequestText::default();
        for (draft, [key, content, metadata], []) in
            memories(&input, ["key", "content", "metadata"], [])?
        {
            let record = text.new_record([key, content, metadata])?;
            written.push(draft.spread(&object! { "id" => record.id.as_str() })?);
            drafts.push(record);
        }
        let write = move |it: &Connection| records::write(it, &drafts);
        let stored = self.database.session()?.transact("write", Access::Write, write).await?;
        let answer =
            |(stored, written): (Option<Record>, _)| stored.map_or(Ok(written), |it| it.to_value());
        Ok(stored.into_iter().zip(written).map(answer).collect::<Outcome<_>>()?)
    }

    pub async fn update(&self, input: Value) -> Result<Value> {
        Operation::Update.refuse_unknown_fields(&input)?;
        let entries = memories(&input, ["id", "content", "metadata"], ["content", "metadata"])?;
        let mut changes = Vec::with_capacity(entries.len());
        let mut text = RequestText::default();
        for (_, [id, content, metadata], [has_content, has_metadata]) in &entries {
            changes.push(Change {
                id: text.name(id)?,
                content: has_content.then(|| text.content(content)).transpose()?,
                metadata: has_metadata.then(|| text.json(metadata)).transpose()?,
            });
        }
        let update = move |it: &Connection| records::update(it, &changes);
        let before = self.database.session()?.transact("update", Access::Overwrite, update).await?;
        before
            .iter()
            .zip(&entries)
            .map(|(stored, (entry, ..))| stored.to_value()?.spread(entry))
            .collect()
    }

    pub async fn delete(&self, input: Value) -> Result<Value> {
        Operation::Delete.refuse_unknown_fields(&input)?;
        let ids = RequestText::default().names(&input.get("ids")?)?;
        let delete = move |it: &Connection| records::delete(it, &ids);
        let session = self.database.session()?;
        let deleted = session.transact("delete", Access::Overwrite, delete).await?;
        if !deleted.is_empty() {
            session.wipe().await?;
        }
        Ok(object! { "deleted" => Value::from_iter(deleted.iter().map(|id| Text::from_utf8(id))) })
    }
}

fn items(records: &[Record]) -> Result<Value> {
    Ok(records.iter().map(Record::to_value).collect::<Outcome<_>>()?)
}

fn memories<const N: usize, const M: usize>(
    input: &Value,
    keys: [&str; N],
    own_keys: [&str; M],
) -> Result<Vec<Row<N, M>>> {
    let rows = input.get("memories")?.rows(keys, own_keys)?;
    Ok(rows.ok_or_else(|| invalid("memories must be an array"))?)
}

fn limit_or(limit: &Value, default: i64) -> Result<usize> {
    let limit = limit.defined().map_or(Some(default), Value::as_integer);
    let limit = limit.and_then(|limit| usize::try_from(limit).ok());
    Ok(limit.ok_or_else(|| invalid("limit must be an integer of at least 0"))?)
}
