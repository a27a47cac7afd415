//! Taking a stored run as far as it can go: from claiming it to letting it go.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::arguments::id_of;
use super::decisions::Decided;
use super::entry::Entry;
use super::events::Listener;
use super::header::{Header, Status};
use super::iteration::{CallState, Iteration, RecordedCall};
use super::journal::Journal;
use super::reader::Reader;
use super::staging::Staging;
use super::storage::{Holding, StoredRun};
use super::store::Store;
use super::writer::Writer;
use super::{cancelled, not_found, now, recorded, refusal, replay};
use crate::agent::run::{AgentDispatch, AgentRun, Evaluation, LoopState, Phase, Position};
use crate::error::{Error, Result};
use crate::runtime::graph::{CallId, Tasks};
use crate::runtime::recovery::Decision;
use crate::value::{Signal, Text, Value};

pub struct Advance<'a, D> {
    pub store: &'a Store<'a>,
    pub agent: AgentRun<'a, D>,
    /// Fails unless the Runtime has the Workers that the Agent needs.
    pub preflight: &'a dyn Fn() -> Result<()>,
}

/// A run that is ready for the conductor.
struct Start {
    input: Value,
    last: Iteration,
    decided: Decided,
}

impl<'a, D: AgentDispatch> Advance<'a, D> {
    /// `store.run`.
    pub async fn run(&self, input: &Value) -> Result<Value> {
        let AgentRun { plan, options, .. } = &self.agent;
        (self.preflight)()?;
        let listener = self.read_hooks()?;
        let (run, staging, input) =
            self.store.add(plan, input, &options.value, Holding::Keep).await?;
        let writer = Writer::new(self.store.storage, run.key, staging, listener);
        let start = Start { input, last: Iteration::default(), decided: Decided::default() };
        self.conduct(&run, Status::Pending, &writer, start).await
    }

    /// `store.resume`.
    pub async fn resume(&self, id: &Value) -> Result<Value> {
        let (storage, id) = (self.store.storage, id_of(id)?);
        let listener = self.read_hooks()?;
        let run = storage.claim(&id).await?.ok_or_else(|| not_found(&id))?;
        let (status, header) = match (Status::of(&run), Header::read(&run)) {
            (Ok(Status::Running), _) => {
                let problem = format!("Run {} is already running", Text::from_utf8(&id));
                return Err(refusal("RUN_BUSY", problem));
            }
            (Ok(status), Ok(header)) => (status, header),
            (Err(damage), _) | (_, Err(damage)) => {
                return storage.abandon(run.key).await.and(Err(damage));
            }
        };
        let staging = Staging::after(header.clone(), run.entry_count);
        let writer = Writer::new(storage, run.key, staging, listener);
        if status == Status::Cancelled {
            return writer
                .release(Status::Interrupted, run.head.updated_at)
                .await
                .and(Err(cancelled()));
        }
        let outcome = match self.prepare(&run, header, &writer).await {
            Ok(Ok(start)) => return self.conduct(&run, status, &writer, start).await,
            Ok(Err(result)) => Ok(result),
            Err(refusal) => Err(refusal),
        };
        writer.release(status, run.head.updated_at).await.and(outcome)
    }

    fn read_hooks(&self) -> Result<Option<Listener<'a>>> {
        let options = self.agent.options;
        if options.approver.is_defined() {
            let problem =
                "A stored run takes no onApproval: it waits, and is resumed with approvals";
            return Err(Error::of("TypeError", problem));
        }
        Listener::of(&options.value, self.store.anchor)
    }

    /// Reads where the run stands, and stages the host's decisions unless it refuses any. For a
    /// run that has completed, it gives the result instead.
    async fn prepare(
        &self,
        run: &StoredRun,
        mut header: Header,
        writer: &Writer<'_>,
    ) -> Result<Result<Start, Value>> {
        let AgentRun { plan, options, .. } = &self.agent;
        let is_redefined = header.digest != *plan.digest()?;
        if is_redefined && !options.value.get("allowChangedDefinition")?.is_truthy() {
            let problem =
                format!("Run {} was made with another definition", Text::from_utf8(&run.id));
            return Err(refusal("DEFINITION_CHANGED", problem));
        }
        let mut reader = Reader::new(self.store.storage, run, header.last_boundary);
        let mut last = Iteration::read_last(&mut reader).await?;
        let mut values = last.values_to_resume();
        values.extend([&mut header.input, &mut header.decided, &mut header.result]);
        reader.unpack(values).await?;

        let mut decided = Decided::read(&header.decided)?;
        let mut entries = decided.take(&options.value, &last)?;
        if header.result.is_defined() {
            return Ok(Err(header.result));
        }
        (self.preflight)()?;
        let mut requirements = Requirements { agent: &self.agent, graph: None };
        for entry in &entries {
            if let Entry::Decided { call, decision: Decision::Output(output), .. } = entry {
                requirements.check(&call.graph_id, &call.node_id, output)?;
            }
            last.apply(entry.clone());
        }
        if is_redefined {
            // If the mistake was a `require`, the output that missed it has been paid for.
            let meets = |call: &&RecordedCall| {
                let (name, output) = (&call.name, &call.output);
                call.state() == CallState::Uncertain
                    && output.is_defined()
                    && requirements.check(&name.graph_id, &name.node_id, output).is_ok()
            };
            let accept =
                |call: &RecordedCall| decided.decide(call, Decision::Output(call.output.clone()));
            let mut further: Vec<_> = last.calls.values().filter(meets).map(accept).collect();
            let all = entries.iter().chain(&further).cloned().collect();
            let boundary = replay::adopt(self.store, run, plan.clone(), all).await?;
            reader.unpack(vec![&mut header.definition]).await?;
            further.push(Entry::Redefined { previous: header.definition, boundary });
            further.iter().for_each(|entry| last.apply(entry.clone()));
            entries.extend(further);
        }
        if !entries.is_empty() {
            let staging = &mut *writer.staging.borrow_mut();
            staging.define(plan)?;
            staging.header.decided = staging.pack(&decided.write());
        }
        entries.into_iter().for_each(|entry| writer.stage(entry));
        Ok(Ok(Start { input: header.input, last, decided }))
    }

    async fn conduct(
        &self,
        run: &StoredRun,
        before: Status,
        writer: &Writer<'_>,
        Start { input, mut last, decided }: Start,
    ) -> Result<Value> {
        let (options, anchor) = (self.agent.options, self.store.anchor);
        let state = self.restore(input, writer.staging.borrow().header.user.clone(), &mut last);
        let run_id = Text::from_utf8(&run.id);
        let id = Value::from(&run_id);
        let (interrupted, waiting, stopped) = (last.into(), RefCell::default(), Cell::default());
        let [on_begin, drain] =
            options.value.fields(["onBegin", "drainSignal"]).unwrap_or_default();
        let drain = &Signal(drain);
        let journal = Journal {
            writer,
            options,
            drain,
            decided,
            interrupted,
            waiting,
            stopped,
            run_id,
            anchor,
        };
        let work = async {
            if on_begin.is_truthy() {
                writer.synced().await?;
                options.value.call_method("onBegin", &[])?;
            }
            self.agent.conduct(state?, &id, Some(&journal)).await
        };
        let outcome = writer.serve(work).await.map_err(|error| error.built_by(anchor));

        let is_untouched = writer.entry_count() == run.entry_count;
        let status = match (&outcome, journal.stopped.get()) {
            (Ok(_), _) => Status::Completed,
            // Uncertain calls are what is left of the failure or the interruption before.
            (_, Some(Status::Interrupted)) if before == Status::Failed => before,
            (_, Some(stopped)) => stopped,
            _ if is_untouched && before == Status::Suspended => before,
            _ if writer.is_cancelled() || options.signal.check().and(drain.check()).is_err() => {
                Status::Interrupted
            }
            _ => Status::Failed,
        };
        let has_failed = status == Status::Failed && journal.stopped.get().is_none();
        self.note_ending(writer, status, outcome.as_ref(), has_failed);
        let is_same = is_untouched && status == before && !has_failed;
        writer.release(status, if is_same { run.head.updated_at } else { now() as i64 }).await?;
        outcome.map_err(|error| if writer.is_cancelled() { cancelled() } else { error })
    }

    fn note_ending(
        &self,
        writer: &Writer,
        status: Status,
        outcome: Result<&Value, &Error>,
        has_failed: bool,
    ) {
        let error = outcome.err().filter(|_| has_failed).map(recorded);
        let staging = &mut *writer.staging.borrow_mut();
        staging.header.result = staging.pack(&outcome.ok().into());
        if has_failed || status != Status::Failed {
            staging.header.error = staging.pack(&error.into());
        }
    }

    /// The Loop at the last boundary, with the changes that were made there.
    fn restore(&self, input: Value, user: Text, last: &mut Iteration) -> Result<LoopState> {
        let plan = self.agent.plan.clone();
        let Some(boundary) = last.boundary.take() else {
            return LoopState::begin(plan, input, user);
        };
        let position = Position {
            phase: Phase::Boundary,
            iteration: boundary.iteration,
            step: boundary.step,
            state: boundary.state,
            result: boundary.result,
        };
        let mut state = LoopState::restore(plan, input, user, position)?;
        for update in &last.updates {
            state.patch(&update.entries()?.unwrap_or_default());
        }
        if last.has_left_boundary {
            state.transition()?;
        }
        Ok(state)
    }
}

/// Checks outputs against the `require`s of the Graph that the run stopped in.
struct Requirements<'a, D> {
    agent: &'a AgentRun<'a, D>,
    graph: Option<(Evaluation, HashMap<Text, u32>)>,
}

impl<D> Requirements<'_, D> {
    /// A call that the definition no longer has passes here, and is missed by the replay.
    fn check(&mut self, graph_id: &Text, node_id: &Text, output: &Value) -> Result<()> {
        let plan = &self.agent.plan;
        let Some(graph) = plan.graphs.get_index_of(graph_id) else { return Ok(()) };
        let (tasks, by_id) = self.graph.get_or_insert_with(|| {
            let by_id = plan.programs[graph].task_ids.iter().cloned().zip(0..).collect();
            (Evaluation::new(plan.clone(), graph, Value::Null), by_id)
        });
        let call = CallId::named(node_id, |id| by_id.get(id).copied());
        call.map_or(Ok(()), |call| tasks.check(call, output))
    }
}
