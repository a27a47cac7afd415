//! All that a host does with stored runs, but for advancing one.

use std::rc::Rc;

use futures_util::future::try_join_all;

use super::arguments::{
    count, id_list, id_of, id_prefix, json_argument, limit_of, new_id, only, page_of, state_update,
    status_of,
};
use super::decisions::Decided;
use super::entry::{BOUNDARY_KINDS, Entry};
use super::header::{Header, Status, Totals};
use super::iteration::{CallState, Iteration};
use super::reader::Reader;
use super::staging::Staging;
use super::storage::{
    Created, Holder, Holding, NewRun, Only, RunKey, RunRange, Storage, StoredRun,
};
use super::values::{Sharing, Unpacker};
use super::{events, invalid, not_found, now, pages, refusal, replay};
use crate::agent::Plan;
use crate::agent::run::user_of;
use crate::checkpoint::Json;
use crate::error::Result;
use crate::value::{Text, Value};

const RUNS_AT_ONCE: usize = 256;

pub struct Store<'a> {
    pub storage: &'a dyn Storage,
    /// Any value of the host's.
    pub anchor: &'a Value,
}

impl Store<'_> {
    pub async fn create(&self, plan: &Plan, input: &Value, options: &Value) -> Result<Value> {
        self.describe(&self.add(plan, input, options, Holding::Release).await?.0).await
    }

    /// Stores a `pending` run. Gives it with what its entries are to be staged on, and its input.
    pub(super) async fn add(
        &self,
        plan: &Plan,
        input: &Value,
        options: &Value,
        then: Holding,
    ) -> Result<(StoredRun, Staging, Value)> {
        let [id, metadata, user] = options.fields(["id", "metadata", "user"])?;
        let input =
            input.defined().ok_or_else(|| invalid("input must be JSON; use null for none"))?;
        let (id, input) = (new_id(&id)?, json_argument("input", input)?);
        let mut staging = Staging::default();
        staging.define(plan)?;
        staging.header.user = user_of(&user)?;
        staging.header.input = staging.pack(&input);
        staging.header.metadata = staging.pack(&json_argument("metadata", &metadata)?);
        let run = self.insert(id, None, &mut staging, Status::Pending, then).await?;
        Ok((run, staging, input))
    }

    async fn insert(
        &self,
        id: String,
        source: Option<(&StoredRun, u64)>,
        staging: &mut Staging,
        status: Status,
        then: Holding,
    ) -> Result<StoredRun> {
        let batch = staging.take_batch(status, now() as i64);
        let (head, entry_count) = (batch.head.clone(), batch.entry_count);
        let copied = source.map(|(run, count)| (run.key, count));
        let user = staging.header.user.to_utf8().into();
        match self
            .storage
            .create(NewRun { id: id.clone(), user, source: copied, batch, then })
            .await?
        {
            Created::Run(key) => {
                let (holder, created_at) = (Holder::Nobody, head.updated_at);
                Ok(StoredRun { key, id, holder, created_at, cancelled_at: None, entry_count, head })
            }
            Created::IdIsTaken => Err(refusal(
                "RUN_EXISTS",
                format!("There is already a run {}", Text::from_utf8(&id)),
            )),
            Created::SourceIsGone => Err(not_found(source.map_or("", |(run, _)| &run.id))),
        }
    }

    pub async fn fork(&self, id: &Value, options: &Value) -> Result<Value> {
        let [fork_id, metadata, iteration, update] =
            only(options, ["id", "metadata", "iteration", "update"])?;
        let (fork_id, wanted) = (new_id(&fork_id)?, count("iteration", &iteration)?);
        let update = update.defined().map(state_update).transpose()?;
        let metadata = json_argument("metadata", &metadata)?;
        let source = self.find(id).await?;
        let (header, copied) = self.at_boundary(&source, wanted).await?;
        let mut staging = Staging::after(header, copied);
        if metadata.is_defined() {
            staging.header.metadata = staging.pack_from(0, &metadata);
        }
        if let Some(update) = update {
            staging.add(Entry::Updated { update, leaves_boundary: false });
        }
        let source = Some((&source, copied));
        self.describe(
            &self.insert(fork_id, source, &mut staging, Status::Paused, Holding::Release).await?,
        )
        .await
    }

    /// The header of a fork from a boundary, and how many entries it begins with.
    async fn at_boundary(&self, source: &StoredRun, wanted: Option<u64>) -> Result<(Header, u64)> {
        let Header { agent_id, digest, user, definition, input, metadata, iteration: last, .. } =
            Header::read(source)?;
        let (id, iteration) = (Text::from_utf8(&source.id), wanted.unwrap_or(last));
        let forked_from = object! { "id" => &id, "iteration" => iteration };
        let mut header =
            Header { agent_id, digest, user, definition, input, iteration, ..Header::default() };
        let (mut reader, mut copied) =
            (Reader::new(self.storage, source, 0).only(BOUNDARY_KINDS), 0);
        while let Some((number, entry)) = reader.next().await? {
            match entry {
                Entry::Boundary(boundary) if boundary.iteration == iteration => {
                    (header.last_boundary, header.totals) =
                        (number, Totals::read(boundary.totals)?);
                    copied = number + 1;
                }
                // What a fork began with is part of its state there, and no hook would set it again.
                Entry::Updated { leaves_boundary: false, .. } if number == copied => copied += 1,
                Entry::Redefined { mut previous, .. } if copied > 0 => {
                    header.definition = previous.clone();
                    reader.unpack(vec![&mut previous]).await?;
                    header.digest = Json::capture(&previous)?.digest();
                    header.agent_id = previous.get("id")?.to_js_string()?;
                    break;
                }
                _ => {}
            }
        }
        if copied == 0 {
            let problem = format!("Run {id} has no boundary {iteration}; Graphs finished: {last}");
            return Err(refusal("BOUNDARY_NOT_FOUND", problem));
        }
        Ok((Header { metadata, forked_from, ..header }, copied))
    }

    pub async fn replay(&self, id: &Value, plan: Option<Rc<Plan>>) -> Result<Value> {
        replay::replay(self, &self.find(id).await?, plan).await
    }

    pub async fn list(&self, options: &Value) -> Result<Value> {
        let [status, limit, after, user, prefix, cancel_requested] =
            only(options, ["status", "limit", "after", "user", "prefix", "cancelRequested"])?;
        let prefix = prefix.defined().map(id_prefix).transpose()?;
        let user = match user {
            Value::Undefined => None,
            Value::Null => Some(Text::default()),
            named => Some(user_of(&named)?),
        };
        let (status, limit) = (status_of(&status)?, limit_of(&limit)?);
        let before = if after.is_defined() { self.find(&after).await?.key } else { RunKey::MAX };
        // Names that differ only in a lone surrogate are one to a storage.
        let is_theirs = |run: &StoredRun| {
            user.as_ref().is_none_or(|user| Header::read(run).map_or(true, |it| it.user == *user))
        };
        let kind = match cancel_requested {
            Value::Undefined => Only::All,
            Value::Bool(true) => Only::HeldAndCancelled,
            _ => return Err(invalid("cancelRequested must be true, or left out")),
        };
        let wanted =
            |run: &StoredRun| (kind == Only::All || run.holder == Holder::Alive) && is_theirs(run);
        let user = user.as_ref().map(|it| it.to_utf8().into());
        let range = RunRange { before, user, prefix, only: kind, limit };
        let runs = self.select(range, status, wanted).await?;
        let mut headers = runs.iter().map(Header::read).collect::<Result<Vec<_>>>()?;
        let values = headers.iter_mut().flat_map(|it| [&mut it.metadata, &mut it.error]);
        Unpacker::default().unpack(self.storage, values.collect()).await?;
        runs.iter().zip(&headers).map(|(run, header)| summary(run, header)).collect()
    }

    /// The newest runs of `range` that have `status` and that are `wanted`.
    async fn select(
        &self,
        mut range: RunRange,
        status: Option<Status>,
        wanted: impl Fn(&StoredRun) -> bool,
    ) -> Result<Vec<StoredRun>> {
        let (mut found, limit) = (Vec::new(), range.limit);
        (range.only, range.limit) = match status {
            _ if range.only != Only::All => (range.only, RUNS_AT_ONCE),
            None => (Only::All, limit.min(RUNS_AT_ONCE)),
            Some(Status::Cancelled) => (Only::Cancelled, RUNS_AT_ONCE),
            Some(status) => (Only::HeldOr(status.name()), RUNS_AT_ONCE),
        };
        while found.len() < limit {
            let page = self.storage.list(range.clone()).await?;
            let last = page.get(range.limit - 1).map(|run| run.key);
            let fits = |run: &StoredRun| has_status(run, status) && wanted(run);
            found.extend(page.into_iter().filter(fits).take(limit - found.len()));
            let Some(last) = last else { break };
            range.before = last;
        }
        Ok(found)
    }

    pub async fn get(&self, id: &Value) -> Result<Value> {
        self.describe(&self.find(id).await?).await
    }

    pub async fn cancel(&self, id: &Value) -> Result<Value> {
        let run = self.find(id).await?;
        if Status::of(&run)? != Status::Completed {
            self.storage.cancel(run.key, now() as i64).await?;
        }
        self.get(id).await
    }

    /// The `Run`.
    async fn describe(&self, run: &StoredRun) -> Result<Value> {
        let mut header = Header::read(run)?;
        let mut reader = Reader::new(self.storage, run, header.last_boundary);
        let calls =
            Iteration::read_last(&mut reader).await?.calls.into_iter().map(|(_, call)| call);
        let mut waiting: Vec<_> = calls.filter(|call| call.is_waiting()).collect();
        // The calls of a live run have not ended yet, which does not make them uncertain.
        waiting.retain(|call| run.holder != Holder::Alive || call.state() == CallState::Suspended);
        waiting.retain(|call| run.cancelled_at.is_none() || call.state() == CallState::Uncertain);
        let Header { definition, input, metadata, decided, result, error, .. } = &mut header;
        let mut values = vec![definition, input, metadata, decided, result, error];
        values.extend(waiting.iter_mut().map(|call| &mut call.input));
        reader.unpack(values).await?;

        let (decided, mut sharing) = (Decided::read(&header.decided)?, Sharing::with(self.anchor));
        let mut pending = |state| {
            let calls = waiting.iter().filter(|call| call.state() == state);
            let calls = calls.map(|it| decided.pending(&it.name.node_id, &it.name.node, &it.input));
            sharing.share(&calls.collect())
        };
        summary(run, &header)?.spread(&object! {
            "definition" => &header.definition, "input" => &header.input,
            "result" =>? &header.result,
            "suspended" => pending(CallState::Suspended)?,
            "uncertain" => pending(CallState::Uncertain)?,
            "decided" =>? Some(Value::from_iter(decided.ids())).filter(|it| *it != array![]),
        })
    }

    /// `{ calls, next? }`
    pub async fn calls(&self, id: &Value, options: &Value) -> Result<Value> {
        let (run, (from, limit)) = (self.find(id).await?, page_of(options)?);
        let (calls, next) =
            pages::calls(Reader::new(self.storage, &run, from), limit, self.anchor).await?;
        Ok(object! { "calls" => calls, "next" =>? next })
    }

    /// The `EventPage`.
    pub async fn events(&self, id: &Value, options: &Value) -> Result<Value> {
        let (run, (from, limit)) = (self.find(id).await?, page_of(options)?);
        let (events, next) =
            events::read(Reader::new(self.storage, &run, from), limit, self.anchor).await?;
        Ok(object! {
            "events" => events, "next" =>? next, "count" => run.entry_count,
            "status" => Status::of(&run)?.name(),
        })
    }

    /// `{ boundaries, next? }`
    pub async fn boundaries(&self, id: &Value, options: &Value) -> Result<Value> {
        let (run, (from, limit)) = (self.find(id).await?, page_of(options)?);
        let reader = Reader::new(self.storage, &run, from).only(BOUNDARY_KINDS);
        let (boundaries, next) = pages::boundaries(reader, limit, self.anchor).await?;
        Ok(object! { "boundaries" => boundaries, "next" =>? next })
    }

    pub async fn prune(&self, options: &Value) -> Result<Value> {
        let conditions = only(options, ["ids", "status", "before", "keep"])?;
        if conditions.iter().all(Value::is_undefined) {
            return Err(invalid("prune needs one of ids, status, before and keep"));
        }
        let [ids, status, before, keep] = conditions;
        let ids = ids.defined().map(id_list).transpose()?;
        // An unfinished run may wait for somebody, or hold the only record of a payment.
        let status = status_of(&status)?.or(ids.is_none().then_some(Status::Completed));
        let time = |it: &Value| {
            it.as_finite().ok_or_else(|| invalid("before must be a time in milliseconds"))
        };
        let (before, keep) = (before.defined().map(time).transpose()?, count("keep", &keep)?);
        let wanted = |run: &StoredRun| {
            run.holder != Holder::Alive && before.is_none_or(|time| (updated_at(run) as f64) < time)
        };
        let runs = match &ids {
            None => self.select(RunRange::ALL, status, wanted).await?,
            Some(ids) => {
                let found = try_join_all(ids.iter().map(|id| self.storage.find(id))).await?;
                let mut runs: Vec<_> = found.into_iter().flatten().collect();
                runs.retain(|run| has_status(run, status) && wanted(run));
                runs.sort_by_key(|run| -run.key);
                runs
            }
        };
        let doomed = runs.into_iter().skip(keep.unwrap_or_default() as usize).collect();
        Ok(self.storage.delete(doomed).await?.iter().map(|id| Text::from_utf8(id)).collect())
    }

    async fn find(&self, id: &Value) -> Result<StoredRun> {
        let id = id_of(id)?;
        self.storage.find(&id).await?.ok_or_else(|| not_found(&id))
    }
}

fn has_status(run: &StoredRun, status: Option<Status>) -> bool {
    status.is_none_or(|it| Status::of(run) == Ok(it))
}

fn updated_at(run: &StoredRun) -> i64 {
    run.head.updated_at.max(run.cancelled_at.unwrap_or_default())
}

/// The `RunSummary`, given a header whose `metadata` and `error` are unpacked.
fn summary(run: &StoredRun, header: &Header) -> Result<Value> {
    let (status, Totals { call_count, spent }) = (Status::of(run)?, header.totals);
    Ok(object! {
        "id" => Text::from_utf8(&run.id), "agentId" => &header.agent_id, "status" => status.name(),
        "createdAt" => run.created_at, "updatedAt" => updated_at(run),
        "iteration" => header.iteration, "callCount" => call_count,
        "usage" => spent.usage, "cost" =>? spent.cost(),
        "cancelRequested" =>? run.cancelled_at.filter(|_| status == Status::Running).map(|_| true),
        "user" =>? header.named_user(),
        "metadata" =>? &header.metadata, "forkedFrom" =>? &header.forked_from,
        "error" =>? (status == Status::Failed).then_some(&header.error),
    })
}
