//! The [`Storage`] port through the host.

use futures_util::FutureExt;

use super::{Remote, read_integer, read_rows, read_text, read_texts, text, unexpected};
use crate::error::Result;
use crate::runs::storage::{
    Appended, Batch, Created, EntryRange, Head, Holder, Holding, NewRun, Only, Piece, PieceName,
    RunKey, RunRange, Storage, StoredEntry, StoredRun,
};
use crate::runtime::graph::Later;
use crate::value::{MAX_SAFE_INTEGER, Value};

const RUN_FIELDS: [&str; 9] = [
    "key",
    "id",
    "holder",
    "createdAt",
    "cancelledAt",
    "entryCount",
    "status",
    "updatedAt",
    "header",
];

pub struct HostedRuns(Remote);

impl HostedRuns {
    pub fn new(storage: Value) -> Self {
        Self(Remote(storage))
    }

    fn ask<T, const N: usize>(
        &self,
        operation: &'static str,
        arguments: [Value; N],
        read: impl FnOnce(&Value) -> Result<T> + 'static,
    ) -> Later<'_, T> {
        async move { read(&self.0.call(operation, &arguments).await?) }.boxed_local()
    }
}

impl Storage for HostedRuns {
    fn create(&self, NewRun { id, user, source, batch, then }: NewRun) -> Later<'_, Created> {
        let source = source.map(|(key, count)| object! { "key" => key, "entryCount" => count });
        let run = object! { "id" => text(&id), "user" => text(&user), "source" =>? source };
        self.ask("create", [run, batch_of(batch, then)], |it| match it.as_text().as_deref() {
            Some("idIsTaken") => Ok(Created::IdIsTaken),
            Some("sourceIsGone") => Ok(Created::SourceIsGone),
            _ => read_integer(it).map(Created::Run),
        })
    }

    fn find(&self, id: &str) -> Later<'_, Option<StoredRun>> {
        self.ask("find", [text(id)], read_found)
    }

    fn claim(&self, id: &str) -> Later<'_, Option<StoredRun>> {
        self.ask("claim", [text(id)], read_found)
    }

    fn append(&self, run: RunKey, batch: Batch, then: Holding) -> Later<'_, Appended> {
        self.ask("append", [run.into(), batch_of(batch, then)], |it| match &*read_text(it)? {
            "notHeld" => Ok(Appended::NotHeld),
            "done" => Ok(Appended::Done),
            "doneButCancelled" => Ok(Appended::DoneButCancelled),
            _ => Err(unexpected()),
        })
    }

    fn cancel(&self, run: RunKey, at: i64) -> Later<'_, ()> {
        self.ask("cancel", [run.into(), at.into()], |_| Ok(()))
    }

    fn abandon(&self, run: RunKey) -> Later<'_, ()> {
        self.ask("abandon", [run.into()], |_| Ok(()))
    }

    fn entries(&self, run: RunKey, range: EntryRange) -> Later<'_, Option<Vec<StoredEntry>>> {
        let range = object! {
            "from" => range.numbers.start, "to" => range.numbers.end,
            "kinds" => Value::from_iter(range.kinds.iter().copied()), "limit" => range.limit,
        };
        let entry = |[number, kind, body]: [Value; 3]| {
            let (kind, body) = (read_text(&kind)?, read_text(&body)?);
            Ok(StoredEntry { number: read_integer(&number)? as u64, kind, body })
        };
        self.ask("entries", [run.into(), range], move |it| {
            it.defined().map(|it| read_rows(it, ["number", "kind", "body"], entry)).transpose()
        })
    }

    fn pieces(&self, names: Vec<PieceName>) -> Later<'_, Vec<(PieceName, String)>> {
        let piece = |[name, text]: [Value; 2]| {
            let name = PieceName::from_str_radix(&read_text(&name)?, 16);
            Ok((name.map_err(|_| unexpected())?, read_text(&text)?))
        };
        let names = names.into_iter().map(name_of).collect();
        self.ask("pieces", [names], move |it| read_rows(it, ["name", "text"], piece))
    }

    fn list(&self, range: RunRange) -> Later<'_, Vec<StoredRun>> {
        let RunRange { before, user, prefix, only, limit } = range;
        let (held_or, cancelled) = match only {
            Only::All => (None, false),
            Only::HeldOr(status) => (Some(status), false),
            Only::HeldAndCancelled => (Some("running"), true),
            Only::Cancelled => (None, true),
        };
        let range = object! {
            "before" => before.min(MAX_SAFE_INTEGER), "user" =>? user.as_deref().map(text),
            "prefix" =>? prefix.as_deref().map(text),
            "heldOr" =>? held_or, "cancelled" => cancelled, "limit" => limit.min(MAX_SAFE_INTEGER as usize),
        };
        self.ask("list", [range], |it| read_rows(it, RUN_FIELDS, read_run))
    }

    fn delete(&self, runs: Vec<StoredRun>) -> Later<'_, Vec<String>> {
        let runs = runs.into_iter().filter(|run| run.holder != Holder::Alive).map(|run| {
            object! {
                "key" => run.key, "entryCount" => run.entry_count, "status" => text(&run.head.status),
                "updatedAt" => run.head.updated_at, "cancelledAt" =>? run.cancelled_at,
            }
        });
        self.ask("delete", [runs.collect()], read_texts)
    }
}

fn name_of(name: PieceName) -> Value {
    format!("{name:032x}").into()
}

fn batch_of(Batch { head, entry_count, entries, pieces }: Batch, then: Holding) -> Value {
    let entry = |StoredEntry { number, kind, body }| {
        object! { "number" => number, "kind" => kind, "body" => text(&body) }
    };
    let piece = |it: Piece| {
        object! { "name" => name_of(it.name), "text" => text(&it.text), "firstEntry" => it.first_entry }
    };
    object! {
        "status" => head.status, "updatedAt" => head.updated_at, "header" => text(&head.header),
        "entryCount" => entry_count, "keeps" => then == Holding::Keep,
        "entries" => Value::from_iter(entries.into_iter().map(entry)),
        "pieces" => Value::from_iter(pieces.into_iter().map(piece)),
    }
}

fn read_found(run: &Value) -> Result<Option<StoredRun>> {
    run.defined().map(|run| read_run(run.fields(RUN_FIELDS)?)).transpose()
}

fn read_run(fields: [Value; 9]) -> Result<StoredRun> {
    let [key, id, holder, created_at, cancelled_at, count, status, updated_at, header] = fields;
    let (status, header) = (read_text(&status)?, read_text(&header)?);
    Ok(StoredRun {
        key: read_integer(&key)?,
        id: read_text(&id)?,
        holder: match &*read_text(&holder)? {
            "nobody" => Holder::Nobody,
            "alive" => Holder::Alive,
            "dead" => Holder::Dead,
            _ => return Err(unexpected()),
        },
        created_at: read_integer(&created_at)?,
        cancelled_at: cancelled_at.as_integer(),
        entry_count: read_integer(&count)? as u64,
        head: Head { status, updated_at: read_integer(&updated_at)?, header },
    })
}

#[cfg(test)]
mod tests;
