//! The MEMORY Worker: checks a request, asks the store, and checks its answer.
//!
//! A record's content and the values inside metadata, filters and options are passed on as they are.

mod answer;
mod fields;
mod request;
pub mod sections;
mod store;
pub mod thread_client;
pub mod threads;

use indexmap::IndexSet;

use self::answer::Record;
pub use self::fields::{Fields, REFUSED_FILTER_VALUE, refused_filter_value};
pub use self::request::checked_defaults;
pub use self::store::{HostStore, MemoryStore, Operation};
use super::node_result;
use crate::error::{Error, Result};
use crate::telemetry::log;
use crate::value::{Signal, Text, Value};

const ERROR_CLASS: &str = "MemoryError";
const DEFAULT_QUERY_LIMIT: usize = 100;
const DEFAULT_SEARCH_LIMIT: usize = 10;

/// One call of a MEMORY Node.
pub struct Call<S> {
    pub store: S,
    pub signal: Signal,
    /// Where `queryLimit` and `searchLimit` are looked up, in order.
    pub defaults: [Value; 2],
}

impl<S: MemoryStore> Call<S> {
    /// Gives a `NodeResult`, whatever goes wrong.
    pub async fn execute(&self, node: Value, input: Value) -> Value {
        let outcome = self.run(&node, input).await;
        if self.signal.check().is_err() {
            let message = "Memory operation cancelled";
            return node_result::failure(node, "cancelled", "MEMORY_CANCELLED", message);
        }
        match outcome.map_err(|error| error.code_and_message(ERROR_CLASS).ok_or(error)) {
            Ok(output) => node_result::success(node, output),
            Err(Ok((code, message))) => node_result::failure(node, "failed", &code, &message),
            // What a driver throws may hold connection strings or data, so none of it is passed on.
            Err(Err(error)) => {
                log::swallowed("MEMORY_BACKEND_ERROR", &error);
                let message = "Memory backend operation failed";
                node_result::failure(node, "failed", "MEMORY_BACKEND_ERROR", message)
            }
        }
    }

    async fn run(&self, node: &Value, input: Value) -> Result<Value> {
        self.signal.check()?;
        let operation = node.as_text().and_then(|node| Operation::of_node(&node));
        let operation = operation.ok_or_else(|| failure("UNKNOWN_NODE", "Unknown MEMORY node"))?;
        request::object(&input, "input")?;
        match operation {
            Operation::Get => self.get(input).await,
            Operation::Query => self.query(input).await,
            Operation::Search => self.search(input).await,
            Operation::Write => self.write(input).await,
            Operation::Update => self.update(input).await,
            Operation::Delete => self.delete(input).await,
        }
    }

    async fn get(&self, input: Value) -> Result<Value> {
        self.check_dropped_fields(Operation::Get, &input)?;
        let (ids, keys) = request::get(&input)?;
        if ids.is_empty() && keys.is_empty() {
            return Ok(array![]);
        }
        let request =
            object! { "ids" => Value::from_iter(&ids), "keys" => Value::from_iter(&keys) };
        let records = answer::records(&self.store.perform(Operation::Get, request).await?)?;
        Ok(in_request_order(&records, &ids, &keys))
    }

    async fn query(&self, input: Value) -> Result<Value> {
        let limit = self.limit(request::query(&input)?, "queryLimit", DEFAULT_QUERY_LIMIT)?;
        let ask = async |request, limit| {
            self.signal.check()?;
            let page = self.store.perform(Operation::Query, request).await?;
            answer::page(&page, limit).map(|()| page)
        };
        sections::page(&input, limit, ask).await
    }

    async fn search(&self, input: Value) -> Result<Value> {
        let limit = self.limit(request::search(&input)?, "searchLimit", DEFAULT_SEARCH_LIMIT)?;
        if !self.store.can_search()? {
            return Err(failure("SEARCH_UNAVAILABLE", "Memory search is not configured"));
        }
        let ask = async |request, raised: Option<usize>| {
            self.signal.check()?;
            let hits = self.store.perform(Operation::Search, request).await?;
            answer::hits(&hits, raised.unwrap_or(limit)).map(|()| hits)
        };
        sections::hits(&input.spread(&object! { "limit" => limit })?, ask).await
    }

    async fn write(&self, input: Value) -> Result<Value> {
        let drafts = request::write(&input)?;
        if drafts == 0 {
            return Ok(array![]);
        }
        let written = self.store.perform(Operation::Write, input).await?;
        answer::written(&written, drafts).map(|()| written)
    }

    async fn update(&self, input: Value) -> Result<Value> {
        let ids = request::update(&input)?;
        if ids.is_empty() {
            return Ok(array![]);
        }
        let updated = self.store.perform(Operation::Update, input).await?;
        answer::updated(&updated, &ids).map(|()| updated)
    }

    async fn delete(&self, input: Value) -> Result<Value> {
        self.check_dropped_fields(Operation::Delete, &input)?;
        let ids = request::delete(&input)?;
        if ids.is_empty() {
            return Ok(object! { "deleted" => array![] });
        }
        let request = object! { "ids" => Value::from_iter(&ids) };
        let deletion = self.store.perform(Operation::Delete, request).await?;
        answer::deletion(&deletion, &ids).map(|()| deletion)
    }

    /// GET and DELETE hand the store their ids and keys alone, so it could not refuse a `filter` there.
    fn check_dropped_fields(&self, operation: Operation, input: &Value) -> Result<()> {
        match operation.fields().complaint(input)? {
            Some(message) if self.store.refuses_unknown_fields(operation)? => {
                Err(failure("INVALID_INPUT", message))
            }
            _ => Ok(()),
        }
    }

    fn limit(&self, requested: Option<usize>, setting: &str, built_in: usize) -> Result<usize> {
        if let Some(limit) = requested {
            return Ok(limit);
        }
        for defaults in &self.defaults {
            if let Some(limit) = defaults.get(setting)?.defined() {
                return request::limit(limit, "limit");
            }
        }
        Ok(built_in)
    }
}

/// The records of `ids` and then those of `keys`, each once. Of two with one key, the later counts.
fn in_request_order(records: &[Record], ids: &IndexSet<Text>, keys: &IndexSet<Text>) -> Value {
    let mut places: Vec<Option<usize>> = vec![None; ids.len() + keys.len()];
    for (position, record) in records.iter().enumerate() {
        let by_id = ids.get_index_of(&record.id);
        let by_key = record.key.as_ref().and_then(|key| keys.get_index_of(key));
        for place in by_id.into_iter().chain(by_key.map(|place| ids.len() + place)) {
            places[place] = Some(position);
        }
    }
    let mut unlisted: Vec<_> = records.iter().map(Some).collect();
    let listed = places.into_iter().flatten().filter_map(|position| unlisted[position].take());
    listed.map(|record| &record.item).collect()
}

fn failure(code: &str, message: impl Into<Text>) -> Error {
    Error::coded(ERROR_CLASS, code, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_follow_the_ids_then_the_keys_and_appear_once() {
        let record = |(id, key): (&str, &str)| Record {
            item: id.into(),
            id: id.into(),
            key: Some(key.into()),
        };
        let records = [("a", "x"), ("b", "y"), ("c", "z"), ("d", "x"), ("e", "w")].map(record);
        let names = |names: &[&str]| names.iter().copied().map(Text::from).collect();
        let ordered = in_request_order(&records, &names(&["c", "no", "b"]), &names(&["y", "x"]));
        assert_eq!(ordered, array!["c", "b", "d"]);
    }
}
