//! The recorder of a stored run: it answers from what the journal had, and appends the rest.

use std::cell::{Cell, RefCell};
use std::future::ready;

use futures_util::FutureExt;

use super::decisions::Decided;
use super::entry::{Boundary, CallName, Entry};
use super::header::Status;
use super::iteration::{CallState, Iteration};
use super::values::Sharing;
use super::writer::Writer;
use super::{cancelled, now, recorded};
use crate::agent::run::{
    GraphRecorders, GraphRun, LoopState, OpenGraph, RunOptions, RunRecorder, Stop,
};
use crate::checkpoint::Json;
use crate::error::{Error, Result};
use crate::runtime::graph::waves::{defined, is_external};
use crate::runtime::graph::{CallId, Failure, Later, Reach, Recalled, Recorder, Reuse, Tasks};
use crate::runtime::recovery::is_held_back;
use crate::value::{Object, Signal, Text, Value};
use crate::workers::infer::spending::Spending;

pub struct Journal<'a> {
    pub writer: &'a Writer<'a>,
    pub options: &'a RunOptions,
    /// Once it is aborted, no call begins.
    pub drain: &'a Signal,
    pub decided: Decided,
    /// What was recorded of the Graph that the run stopped in, until that goes on.
    pub interrupted: RefCell<Iteration>,
    /// Each a `PendingNodeCall`, by whether it is suspended or uncertain.
    pub waiting: RefCell<Vec<(CallState, Value)>>,
    /// How the run has stopped, if it was not by an error of its own.
    pub stopped: Cell<Option<Status>>,
    pub run_id: Text,
    pub anchor: &'a Value,
}

/// The journal, for one Graph.
struct GraphJournal<'a> {
    journal: &'a Journal<'a>,
    tasks: &'a dyn Tasks,
    graph_id: &'a Text,
    known: Iteration,
}

impl GraphRecorders for Journal<'_> {
    fn open<'a>(&'a self, graph: GraphRun<'a>) -> Later<'a, OpenGraph<'a>> {
        let known = self.interrupted.take();
        let recorder = GraphJournal {
            journal: self,
            tasks: graph.tasks,
            graph_id: graph.evaluation.graph_name(),
            known,
        };
        ready(Ok(graph.recorded_by(Some(Box::new(recorder))))).boxed_local()
    }
}

impl RunRecorder for Journal<'_> {
    fn reach_boundary<'a>(&'a self, state: &'a mut LoopState) -> Later<'a, ()> {
        self.writer.stage(Entry::Boundary(Boundary::at(state)));
        // A hook may act on a boundary, which must then be there after a crash.
        match self.options.watches_boundaries {
            true => self.writer.synced().boxed_local(),
            false => ready(Ok(())).boxed_local(),
        }
    }

    fn move_on<'a>(&'a self, _: &'a LoopState, update: Option<&'a Object>) -> Later<'a, ()> {
        if let Some(update) = update {
            let update = (!update.is_empty()).then(|| update.clone()).into();
            self.writer.stage(Entry::Updated { update, leaves_boundary: true });
        }
        ready(Ok(())).boxed_local()
    }

    /// The errors are those of a checkpointed run. Their `checkpoint` only says where this one
    /// stands: it has no outputs and no digest, so nothing but the store can resume from there.
    fn stop(&self, state: &LoopState, reason: Stop) -> Error {
        let envelope = |scope: String, state: Value| {
            object! {
                "format" => 1, "scope" => scope, "version" => "run-store", "state" => state,
                "digest" => "",
            }
        };
        let waiting = self.waiting.take();
        let calls = |state| waiting.iter().filter(move |it| it.0 == state).map(|it| &it.1);
        let uncertain: Vec<_> = calls(CallState::Uncertain).flat_map(|it| it.get("id")).collect();
        let is_uncertain = !uncertain.is_empty();
        let lists = object! {
            "outputs" => object! {}, "uncertain" => uncertain,
            "suspended" => Value::from_iter(calls(CallState::Suspended)),
        };
        let graph = envelope(format!("graph:{}", state.graph_name()), lists);
        let agent = |graph: Option<&Value>| {
            let fields = state.position().fields();
            let fields: Object =
                fields.chain(graph.map(|it| ("graphCheckpoint", it.clone()))).collect();
            envelope(format!("agent:{}", self.run_id), fields.into())
        };
        let (status, class, checkpoint) = match reason {
            Stop::Paused => (Status::Paused, "AgentPausedError", agent(None)),
            _ if is_uncertain => (Status::Interrupted, "UncertainGraphCheckpointError", graph),
            Stop::Waiting => (Status::Suspended, "AgentSuspendedError", agent(Some(&graph))),
        };
        self.stopped.set(Some(status));
        let shared = Sharing::with(self.anchor).share(&checkpoint);
        shared.map_or_else(|error| error, |it| Error::detailed(class, "", it))
    }
}

impl Boundary {
    pub fn at(state: &LoopState) -> Self {
        let position = state.position();
        let (iteration, step, totals) = (position.iteration, position.step, Value::Undefined);
        Self { iteration, step, state: position.state, result: position.result, totals }
    }
}

impl CallName {
    pub fn of(iteration: u64, graph_id: &Text, tasks: &dyn Tasks, call: CallId) -> Result<Self> {
        let (id, node) = tasks.describe(call.task)?;
        Ok(Self { iteration, graph_id: graph_id.clone(), node_id: call.name(&id), node })
    }
}

impl GraphJournal<'_> {
    fn name(&self, call: CallId) -> Result<CallName> {
        CallName::of(
            self.journal.writer.staging.borrow().header.iteration,
            self.graph_id,
            self.tasks,
            call,
        )
    }

    async fn look_up(&self, call: CallId) -> Result<Recalled> {
        let screener = &self.journal.options.screener;
        let name = self.name(call)?;
        let known = self.known.calls.get(&name.node_id);
        match known.map(|known| (known.state(), known)) {
            Some((CallState::Finished, known)) => {
                return Ok(Recalled::Output(known.output.clone()));
            }
            Some((state @ (CallState::Suspended | CallState::Uncertain), known)) => {
                self.note_waiting(state, &name, &known.input);
                return Ok(Recalled::Waiting);
            }
            _ => {}
        }
        let approved = known.and_then(|known| known.approved_input.as_ref());
        let is_held = match approved {
            // An approval is for the very input that was shown.
            Some(shown) => *shown != self.tasks.shown_input(call)?,
            None if screener.is_undefined() => false,
            None => {
                self.journal.options.signal.check()?;
                is_held_back(screener, &self.tasks.pending(call)?).await?
            }
        };
        match is_held {
            true => self.hold(call, false).map(|()| Recalled::Waiting),
            false => Ok(Recalled::Unmade { is_approved: approved.is_some() }),
        }
    }

    fn hold(&self, call: CallId, withdraws_attempt: bool) -> Result<()> {
        let (name, input) = (self.name(call)?, self.tasks.shown_input(call)?);
        self.note_waiting(CallState::Suspended, &name, &input);
        self.journal.writer.stage(Entry::Suspended { call: name, input, withdraws_attempt });
        Ok(())
    }

    fn note_waiting(&self, state: CallState, name: &CallName, input: &Value) {
        let pending = self.journal.decided.pending(&name.node_id, &name.node, input);
        self.journal.waiting.borrow_mut().push((state, pending));
    }

    fn end(&self, call: CallId, output: Value, error: Value, has_begun: bool) -> Result<()> {
        let call = self.name(call)?;
        let spent = Spending::of_result(&call.node, &output).into();
        let ended = Entry::Ended { call, at: now(), output, error, spent, has_begun };
        self.journal.writer.stage(ended);
        Ok(())
    }
}

impl Recorder for GraphJournal<'_> {
    fn recall(&self, call: CallId) -> Later<'_, Recalled> {
        self.look_up(call).boxed_local()
    }

    fn begin(&self, call: CallId, attempt: u64, input: &Value) -> Later<'_, ()> {
        let (input, is_idempotent) = (input.clone(), self.tasks.policy(call.task).is_idempotent);
        Box::pin(async move {
            let (name, writer) = (self.name(call)?, self.journal.writer);
            self.journal.drain.check()?;
            if !writer.is_cancelled() {
                writer.stage(Entry::Started {
                    call: name,
                    at: now(),
                    attempt,
                    input,
                    is_idempotent,
                });
                writer.synced().await?;
                if !writer.is_cancelled() {
                    return Ok(());
                }
                self.end(call, Value::Undefined, recorded(&cancelled()), false)?;
            }
            Err(cancelled())
        })
    }

    /// The run goes on with our copy, so it sees just what a resume would.
    fn capture(&self, call: CallId, output: &Value) -> Result<Value> {
        let is_external = is_external(&self.tasks.describe(call.task)?.1);
        let capture = if is_external { Json::capture_output } else { Json::capture };
        Ok(capture(defined(output)?)?.value)
    }

    fn finish(&self, call: CallId, output: &Value) -> Result<()> {
        self.end(call, output.clone(), Value::Undefined, true)
    }

    fn fail(&self, call: CallId, Failure { error, output, reach, .. }: &Failure) {
        let has_begun = *reach != Reach::NeverBegan;
        let _always_named = self.end(call, output.as_ref().into(), recorded(error), has_begun);
    }

    fn pass(&self, call: CallId, reuse: Result<&Reuse, &Error>) -> Result<()> {
        let call = self.name(call)?;
        let is_news = match reuse {
            Ok(_) => !self.known.skipped.contains(&call.node_id),
            Err(_) => self.journal.options.signal.check().is_ok(),
        };
        if is_news {
            let error = reuse.err().map(recorded).into();
            self.journal.writer.stage(Entry::Passed { call, at: now(), error });
        }
        Ok(())
    }

    fn suspend(&self, call: CallId) -> Result<()> {
        self.hold(call, true)
    }
}
