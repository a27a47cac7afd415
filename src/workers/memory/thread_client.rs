//! Listing, reading and deleting one user's threads, through the MEMORY Nodes of any Runtime.
//!
//! Each record is checked for its owner, so a store that ignores filters exposes and loses nothing.

use std::collections::{BTreeMap, HashSet};

use super::threads::{KIND, Thread, Turns, turn_id};
use super::{Fields, answer, failure};
use crate::error::Result;
use crate::value::{Text, Value};

const PAGE_SIZE: usize = 100;
const DELETED_AT_ONCE: usize = 1000;

pub struct ThreadClient {
    /// `(node, input) => Promise<NodeResult>`.
    invoke: Value,
    user: Text,
}

impl ThreadClient {
    pub fn new(invoke: Value, options: &Value) -> Result<Self> {
        // A name that is misplaced or misspelt would lead to the threads of runs without a user.
        if !options.is_object() {
            return Err(failure(
                "INVALID_INPUT",
                "The options must be an object, such as { user }",
            ));
        }
        if let Some(complaint) = Fields(&["user", "signal"]).complaint(options)? {
            return Err(failure("INVALID_INPUT", complaint));
        }
        let user = options.get("user")?.defined().map(|user| name(user, "user")).transpose()?;
        Ok(Self { invoke, user: user.unwrap_or_default() })
    }

    /// `{ id, turns }` for each thread, by id.
    pub async fn list(&self) -> Result<Value> {
        // With no order, a store need not sort all of the user's turns for each page.
        let query = |cursor: &Value| {
            let filter = object! { "kind" => KIND, "user" => &self.user };
            object! { "filter" => filter, "limit" => PAGE_SIZE, "cursor" =>? cursor }
        };
        let mut threads = BTreeMap::<Text, HashSet<Text>>::new();
        self.each_record(query, |record| {
            if let Some(id) = self.thread_of(record)? {
                threads.entry(id).or_default().insert(turn_id(record)?);
            }
            Ok(())
        })
        .await?;
        let describe =
            |(id, turns): (_, HashSet<_>)| object! { "id" => id, "turns" => turns.len() };
        Ok(threads.into_iter().map(describe).collect())
    }

    /// `{ id, messages }` for each turn, oldest first, whatever has been summarised.
    pub async fn turns(&self, id: &Value) -> Result<Value> {
        let turns = self.read(id).await?.into_list()?.into_iter();
        Ok(turns.map(|(id, turn)| object! { "id" => id, "messages" => turn.messages }).collect())
    }

    async fn read(&self, id: &Value) -> Result<Turns> {
        let (thread, mut turns) = (self.thread(id)?, Turns::default());
        let keep = |record: &Value| turns.add(&thread, record);
        self.each_record(|cursor| thread.query(PAGE_SIZE, cursor), keep).await?;
        Ok(turns)
    }

    /// Removes a turn and all later ones, and gives their number. A summary is kept with a later
    /// turn than those that it stands for, so none that stays tells of them.
    pub async fn rewind(&self, id: &Value, turn: &Value) -> Result<usize> {
        let (first, turns) = (name(turn, "A turn's id")?, self.read(id).await?);
        let mut records: Vec<_> = turns.records().skip_while(|(_, turn)| *turn != first).collect();
        // A failure midway then leaves no gap.
        records.reverse();
        self.remove(&records).await
    }

    /// The number of turns that it removed.
    pub async fn delete(&self, id: &Value) -> Result<usize> {
        let thread = self.thread(id)?;
        // All are found first, as a store's cursor may be an offset.
        let mut records = Vec::new();
        let keep = |record: &Value| {
            if self.thread_of(record)?.is_some_and(|id| id == thread.id) {
                records.push((record.get("id")?.to_js_string()?, turn_id(record)?));
            }
            Ok(())
        };
        self.each_record(|cursor| thread.query(PAGE_SIZE, cursor), keep).await?;
        self.remove(&records).await
    }

    /// Takes the id of each record with that of its turn, and counts the turns.
    async fn remove(&self, records: &[(Text, Text)]) -> Result<usize> {
        let mut turns = HashSet::new();
        for batch in records.chunks(DELETED_AT_ONCE) {
            let request = object! { "ids" => Value::from_iter(batch.iter().map(|(id, _)| id)) };
            let deleted = self.call("MEMORY.DELETE", request).await?.get("deleted")?.items()?;
            let deleted: HashSet<_> =
                deleted.unwrap_or_default().iter().filter_map(Value::as_text).collect();
            turns.extend(batch.iter().filter(|(id, _)| deleted.contains(id)).map(|(_, turn)| turn));
        }
        Ok(turns.len())
    }

    fn thread(&self, id: &Value) -> Result<Thread> {
        Ok(Thread { user: self.user.clone(), id: name(id, "A thread's id")? })
    }

    /// The id of the thread, if `record` is a turn of this user's.
    fn thread_of(&self, record: &Value) -> Result<Option<Text>> {
        let [owner @ .., id] = record.get("metadata")?.fields(["kind", "user", "thread"])?;
        let [kind, user] = owner.map(|it| it.as_text());
        let is_ours = kind.is_some_and(|it| it == KIND) && user.as_ref() == Some(&self.user);
        Ok(id.as_text().filter(|_| is_ours))
    }

    async fn each_record(
        &self,
        query: impl Fn(&Value) -> Value,
        mut visit: impl FnMut(&Value) -> Result<()>,
    ) -> Result<()> {
        let (mut cursor, mut cursors, mut seen) =
            (Value::Undefined, HashSet::new(), HashSet::new());
        loop {
            let page = self.call("MEMORY.QUERY", query(&cursor)).await?;
            let [items, next] = page.fields(["items", "nextCursor"])?;
            // A turn that is added meanwhile shifts the pages of a store that counts offsets.
            for record in
                answer::records(&items)?.into_iter().filter(|it| seen.insert(it.id.clone()))
            {
                visit(&record.item)?;
            }
            let Some(place) = next.as_text() else { return Ok(()) };
            answer::require(cursors.insert(place))?;
            cursor = next;
        }
    }

    async fn call(&self, node: &str, input: Value) -> Result<Value> {
        let result = self.invoke.call_async(&[node.into(), input]).await?;
        let [status, output, error] = result.fields(["status", "output", "error"])?;
        if status.as_text().is_some_and(|it| it == "success") {
            return Ok(output);
        }
        let [code, message] = error.fields(["code", "message"])?.map(|it| it.as_text());
        let code = code.unwrap_or("MEMORY_BACKEND_ERROR".into());
        Err(failure(&code, format!("{node} failed: {}", message.unwrap_or_default())))
    }
}

fn name(value: &Value, label: &str) -> Result<Text> {
    value.as_text().ok_or_else(|| failure("INVALID_INPUT", format!("{label} must be a string")))
}
