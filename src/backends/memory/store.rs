//! The store as the host calls it: a request becomes owned data, and an answer becomes values.
//!
//! It may be called without a MEMORY Worker in front, so it assumes nothing of a request.

use super::embedding::Embedding;
use super::filter::Filter;
use super::listing::{Listing, Order};
use super::ranking::{Ranking, fused};
use super::record::{Change, Record};
use super::request_text::RequestText;
use super::{Backend, Tables, invalid};
use crate::error::Result;
use crate::value::{Row, Text, Value};
use crate::workers::memory::Operation;
use crate::workers::retrieval::defaults::CANDIDATE_LIMIT;

const MAX_QUERY_BYTES: usize = 1 << 20;

pub struct Store<B> {
    pub backend: B,
    pub embedding: Embedding,
}

impl<B: Backend> Store<B> {
    pub async fn get(&self, input: Value) -> Result<Value> {
        Operation::Get.refuse_unknown_fields(&input)?;
        let [ids, keys] = input.fields(["ids", "keys"])?;
        let mut text = RequestText::default();
        let (ids, keys) = (text.names(&ids)?, text.names(&keys)?);
        items(&self.backend.tables()?.get(ids, keys).await?)
    }

    pub async fn query(&self, input: Value) -> Result<Value> {
        Operation::Query.refuse_unknown_fields(&input)?;
        let [order, cursor, filter, limit] =
            input.fields(["orderBy", "cursor", "filter", "limit"])?;
        let order = Order::parse(&order)?;
        let (after, filter) = (order.place(&cursor)?, Filter::parse(&filter)?);
        let limit = limit_or(&limit, 100)?;
        let listing = Listing { order: order.clone(), after, filter, keyword: None, limit };
        let mut records = self.backend.tables()?.list(listing).await?;
        let has_more = records.len() > limit;
        records.truncate(limit);
        let cursor = records.last().filter(|_| has_more).and_then(|last| order.cursor_after(last));
        Ok(object! { "items" => items(&records)?, "nextCursor" =>? cursor })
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
        let tables = self.backend.tables()?;

        if !by_terms && !by_vector {
            let (order, keyword) = (Order::parse(&array![])?, Some(query.to_utf8().into()));
            let listing = Listing { order, after: vec![], filter, keyword, limit };
            let records = tables.list(listing).await?.into_iter().take(limit);
            return records.map(|it| Ok(object! { "memory" => it.to_value()? })).collect();
        }
        let mut vector = None;
        if by_vector {
            vector = self
                .embedding
                .prepare(&tables, filter.section, &query, call.get("signal")?)
                .await?;
            if vector.is_none() {
                return Ok(array![]);
            }
        }
        let query = by_terms.then(|| query.to_utf8().into_owned());
        let hits = if by_terms && by_vector {
            let each = limit.max(CANDIDATE_LIMIT);
            fused(tables.rank(Ranking { query, vector, filter, limit: each }).await?, limit)
        } else {
            tables.rank(Ranking { query, vector, filter, limit }).await?.swap_remove(0)
        };
        hits.iter()
            .map(|(it, score)| Ok(object! { "memory" => it.to_value()?, "score" => *score }))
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
        let stored = self.backend.tables()?.write(drafts).await?;
        let answer =
            |(stored, written): (Option<Record>, _)| stored.map_or(Ok(written), |it| it.to_value());
        stored.into_iter().zip(written).map(answer).collect()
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
        let before = self.backend.tables()?.update(changes).await?;
        before
            .iter()
            .zip(&entries)
            .map(|(stored, (entry, ..))| stored.to_value()?.spread(entry))
            .collect()
    }

    pub async fn delete(&self, input: Value) -> Result<Value> {
        Operation::Delete.refuse_unknown_fields(&input)?;
        let ids = RequestText::default().names(&input.get("ids")?)?;
        let deleted = self.backend.tables()?.delete(ids).await?;
        Ok(object! { "deleted" => Value::from_iter(deleted.iter().map(|id| Text::from_utf8(id))) })
    }
}

fn items(records: &[Record]) -> Result<Value> {
    records.iter().map(Record::to_value).collect()
}

fn memories<const N: usize, const M: usize>(
    input: &Value,
    keys: [&'static str; N],
    own_keys: [&'static str; M],
) -> Result<Vec<Row<N, M>>> {
    let rows = input.get("memories")?.rows(keys, own_keys)?;
    Ok(rows.ok_or_else(|| invalid("memories must be an array"))?)
}

fn limit_or(limit: &Value, default: i64) -> Result<usize> {
    let limit = limit.defined().map_or(Some(default), Value::as_integer);
    let limit = limit.and_then(|limit| usize::try_from(limit).ok());
    Ok(limit.ok_or_else(|| invalid("limit must be an integer of at least 0"))?)
}
