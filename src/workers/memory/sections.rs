//! Keeps threads and documents out of the answers to requests that did not ask for them.
//!
//! A host's store knows nothing of this, and may fill a page with them. It is then asked for more.

use std::collections::HashSet;

use super::{answer, threads};
use crate::error::Result;
use crate::value::Value;

/// The `kind` in the metadata of a collection's records.
pub const DOCUMENT_KIND: &str = "ditto.document";
/// The most that a store is asked for at once, unless the request's own limit is higher.
const MAX_RAISED_LIMIT: usize = 1000;

/// A part of a store. SQLite files hold the numbers.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Section {
    #[default]
    Ordinary = 0,
    Threads = 1,
    Documents = 2,
}

impl Section {
    pub const ALL: [Self; 3] = [Self::Ordinary, Self::Threads, Self::Documents];

    /// Of a record with this metadata. What cannot be read is no record of ours.
    pub fn of(metadata: &Value) -> Self {
        Self::of_kind(&metadata.get("kind").unwrap_or_default())
    }

    pub fn asked_by(filter: &Value) -> Self {
        let [short, long] = filter.fields(["kind", "metadata.kind"]).unwrap_or_default();
        Self::of_kind(short.defined().unwrap_or(&long))
    }

    fn of_kind(kind: &Value) -> Self {
        match kind.as_text().as_deref() {
            Some(threads::KIND) => Self::Threads,
            Some(DOCUMENT_KIND) => Self::Documents,
            _ => Self::Ordinary,
        }
    }

    fn shows(self, record: &Value) -> bool {
        let section = Self::of(&record.get("metadata").unwrap_or_default());
        section == Self::Ordinary || section == self
    }
}

/// The page for a QUERY. `ask` takes a request and its limit, and gives a page that it has checked.
pub async fn page(
    input: &Value,
    limit: usize,
    ask: impl AsyncFn(Value, usize) -> Result<Value>,
) -> Result<Value> {
    let asked = Section::asked_by(&input.get("filter")?);
    let (mut kept, mut cursors) = (Vec::new(), HashSet::new());
    let (mut size, mut cursor) = (limit, Value::Undefined);
    loop {
        let request = input.spread(&object! { "limit" => size, "cursor" =>? &cursor })?;
        let page = ask(request, size).await?;
        let [items, next] = page.fields(["items", "nextCursor"])?;
        let items = items.items()?.unwrap_or_default();
        let shown: Vec<_> = (0..items.len()).filter(|&at| asked.shows(&items[at])).collect();
        if cursor.is_undefined() && shown.len() == items.len() {
            return Ok(page);
        }
        // Only the store can make a cursor, so it is asked for a page that ends before the excess.
        if let Some(&excess) = shown.get(limit - kept.len()) {
            size = excess;
            continue;
        }
        kept.extend(shown.into_iter().map(|at| items[at].clone()));
        let Some(place) = next.as_text().filter(|_| kept.len() < limit) else {
            return page.spread(&object! { "items" => kept });
        };
        answer::require(cursors.insert(place))?;
        (size, cursor) = (raised(size, limit), next);
    }
}

/// The hits for a search. `ask` takes a request, and its limit if that was raised. An answer that is
/// no list is passed on, for the caller to refuse.
pub async fn hits(
    request: &Value,
    ask: impl AsyncFn(Value, Option<usize>) -> Result<Value>,
) -> Result<Value> {
    let [filter, limit] = request.fields(["filter", "limit"])?;
    let asked = Section::asked_by(&filter);
    let mut limit = limit.as_positive().map(|it| it as usize);
    let (mut size, mut answer) = (None, ask(request.clone(), None).await?);
    loop {
        let Some(hits) = answer.rows(["memory"], [])? else { return Ok(answer) };
        let count = hits.len();
        let shown = hits.into_iter().filter(|(_, [memory], [])| asked.shows(memory));
        let shown: Vec<_> = shown.map(|(hit, ..)| hit).collect();
        if size.is_none() && shown.len() == count {
            return Ok(answer);
        }
        let limit = *limit.get_or_insert(count);
        let last = size.unwrap_or(limit);
        let next = raised(last, limit);
        if shown.len() >= limit || count < last || next == last {
            return Ok(shown.into_iter().take(limit).collect());
        }
        size = Some(next);
        answer = ask(request.spread(&object! { "limit" => next })?, size).await?;
    }
}

fn raised(size: usize, limit: usize) -> usize {
    (size * 4).min(MAX_RAISED_LIMIT.max(limit))
}
