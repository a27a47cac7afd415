//! Answering a definition's calls from a journal, and telling where the two part ways.
//!
//! A call that cannot be answered holds up only what depends on it. So every branch gets as far as
//! it can, and the first difference is the first of the recording, however the calls interleave.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::ready;
use std::rc::Rc;

use futures_util::FutureExt;

use super::diff::{Difference, changes};
use super::entry::{Boundary, CallName, Entry};
use super::header::Header;
use super::iteration::{CallState, Iteration, RecordedCall};
use super::reader::Reader;
use super::storage::StoredRun;
use super::store::Store;
use super::{recorded, refusal};
use crate::agent::Plan;
use crate::agent::compile::compile;
use crate::agent::run::{
    AgentDispatch, AgentRun, GraphRecorders, GraphRun, LoopState, OpenGraph, RunOptions,
    RunRecorder, Stop,
};
use crate::error::{Error, Result};
use crate::runtime::graph::Later;
use crate::runtime::graph::answered::{Answered, Offline};
use crate::value::{Object, Text, Value};

/// `store.replay`. Without a `plan`, it tries the run's own definition.
pub async fn replay(store: &Store<'_>, run: &StoredRun, plan: Option<Rc<Plan>>) -> Result<Value> {
    let Compared { difference, call_count, result, .. } = compare(store, run, plan, None).await?;
    Ok(object! {
        "matches" => difference.is_none(),
        "callCount" => call_count,
        "result" =>? result,
        "difference" =>? difference.map(Difference::into_value).transpose()?,
    })
}

/// Fails unless the run can go on under `plan`, with `decisions` added to its journal. Gives its
/// last boundary as that plan has it.
pub async fn adopt(
    store: &Store<'_>,
    run: &StoredRun,
    plan: Rc<Plan>,
    decisions: Vec<Entry>,
) -> Result<Option<Boundary>> {
    let compared = compare(store, run, Some(plan), Some(decisions)).await?;
    let Some(difference) = compared.difference else { return Ok(compared.last_boundary) };
    let (id, difference) = (Text::from_utf8(&run.id), difference.into_value()?);
    let message = difference.get("message")?.to_js_string()?;
    let problem = format!("Run {id} cannot go on under this definition. {message}");
    Err(refusal("DEFINITION_CHANGED", problem).with_detail(object! { "difference" => difference }))
}

struct Compared {
    difference: Option<Difference>,
    call_count: usize,
    result: Option<Value>,
    last_boundary: Option<Boundary>,
}

async fn compare(
    store: &Store<'_>,
    run: &StoredRun,
    plan: Option<Rc<Plan>>,
    decisions: Option<Vec<Entry>>,
) -> Result<Compared> {
    let (mut header, mut reader) = (Header::read(run)?, Reader::new(store.storage, run, 0));
    let Header { definition, input, result, error, .. } = &mut header;
    reader.unpack(vec![definition, input, result, error]).await?;
    let plan = plan.map_or_else(|| compile(&header.definition).map(Rc::new), Ok)?;
    let first = Iteration::read(&mut reader).await?;
    let replay = Replay {
        is_finished: header.result.is_defined(),
        last_iteration: header.iteration,
        decisions,
        reader: Some(reader).into(),
        current: RefCell::default(),
        found: RefCell::default(),
        iteration: Cell::new(0),
        damage: RefCell::default(),
    };
    replay.load(first).await?;

    let (dispatch, options) = (&Offline, &RunOptions::default());
    let agent = AgentRun { plan: plan.clone(), dispatch, options, lends_to: None };
    let id = Text::from_utf8(&run.id).into();
    let outcome = async {
        agent
            .conduct(
                LoopState::begin(plan, header.input.clone(), header.user.clone())?,
                &id,
                Some(&replay),
            )
            .await
    };
    let outcome = outcome.await.map_err(|error| error.built_by(store.anchor));
    replay.damage.take().map_or(Ok(()), Err)?;
    replay.conclude(&header, outcome).await
}

struct Replay<'a> {
    is_finished: bool,
    last_iteration: u64,
    /// Present if the run is to go on under this definition. Then only what has happened for good
    /// must match: a call that never began, or that will be made again, may change.
    decisions: Option<Vec<Entry>>,
    /// Taken while it reads.
    reader: RefCell<Option<Reader<'a>>>,
    /// What was recorded of the Graph that the replay is at.
    current: RefCell<Iteration>,
    iteration: Cell<u64>,
    found: RefCell<Findings>,
    /// Why the journal could not be read, which is no fault of the definition.
    damage: RefCell<Option<Error>>,
}

#[derive(Default)]
struct Findings {
    /// The first of an earlier Graph.
    earlier: Option<Difference>,
    /// By `nodeId`, the recorded calls of this Graph that were made, with how each differs.
    asked: HashMap<Text, Option<Difference>>,
    /// The first call of this Graph that the journal does not have.
    added: Option<Difference>,
    has_held_back: bool,
    call_count: usize,
    last_boundary: Option<Boundary>,
}

impl Replay<'_> {
    async fn load(&self, mut iteration: Iteration) -> Result<()> {
        let mut reader = self.reader.take().expect("one Graph is read at a time");
        let unpacked = reader.unpack(iteration.values()).await;
        self.reader.replace(Some(reader));
        if self.iteration.get() == self.last_iteration {
            self.decisions.iter().flatten().for_each(|entry| iteration.apply(entry.clone()));
        }
        self.current.replace(iteration);
        unpacked
    }

    /// Notes the first difference of the Graph that has ended, and goes on to the next.
    async fn next_iteration(&self) -> Result<()> {
        let difference = self.differing().or_else(|| self.removed());
        let mut current = self.current.take();
        self.found.borrow_mut().start_graph(difference);
        self.iteration.set(self.iteration.get() + 1);
        let mut reader = self.reader.take().expect("one Graph is read at a time");
        let next = current.read_next(&mut reader).await;
        self.reader.replace(Some(reader));
        self.load(next?).await
    }

    fn answer(&self, name: CallName, input: Value) -> Option<Value> {
        let (current, found) = (self.current.borrow(), &mut *self.found.borrow_mut());
        let known = current.calls.get(&name.node_id).filter(|call| self.binds(call));
        let differ =
            |kind, old: &Value, new: &Value| Difference::of(kind, Some(&name), changes(old, new));
        let output = match known {
            None => {
                found.added = found.added.take().or(differ("added", &Value::Undefined, &input));
                None
            }
            Some(call) => {
                // Its idempotency key covers its Graph, but not its input.
                let is_repeated = self.decisions.is_some() && call.state() == CallState::Repeatable;
                let difference = match is_repeated {
                    true => differ("node", &(&call.name.graph_id).into(), &(&name.graph_id).into()),
                    false => differ("node", &(&call.name.node).into(), &(&name.node).into())
                        .or_else(|| differ("input", &call.input, &input)),
                };
                let output = call.output.defined().filter(|_| difference.is_none() && !is_repeated);
                found.asked.insert(name.node_id.clone(), difference);
                // An output that missed its `require` is no answer to a run that must go on.
                output.filter(|_| self.decisions.is_none() || call.state() == CallState::Finished)
            }
        };
        found.call_count += usize::from(output.is_some());
        found.has_held_back |= output.is_none();
        output.cloned()
    }

    fn binds(&self, call: &RecordedCall) -> bool {
        self.decisions.is_none() || call.state() != CallState::Unmade
    }

    /// The first recorded call of this Graph that was made in another way.
    fn differing(&self) -> Option<Difference> {
        let asked = &mut self.found.borrow_mut().asked;
        self.current.borrow().calls.keys().find_map(|id| asked.get_mut(id)?.take())
    }

    /// The first recorded call of this Graph that was not made.
    fn removed(&self) -> Option<Difference> {
        let (current, found) = (self.current.borrow(), self.found.borrow());
        let is_missed =
            |it: &&RecordedCall| self.binds(it) && !found.asked.contains_key(&it.name.node_id);
        let call = current.calls.values().find(is_missed)?;
        Difference::of("removed", Some(&call.name), changes(&call.input, &Value::Undefined))
    }

    async fn conclude(&self, header: &Header, outcome: Result<Value>) -> Result<Compared> {
        let has_held_back = self.found.borrow().has_held_back;
        let message = |error: &Value| error.get("message").unwrap_or_default();
        let error = outcome.as_ref().err().filter(|it| **it != Self::halt());
        let error = error.map(|error| message(&recorded(error)));
        // The definition that a run is to go on under may not fail even as the old one did.
        let expected = if self.decisions.is_some() { ().into() } else { message(&header.error) };
        let fails_alike = error.as_ref() == Some(&expected);
        let failure = error.and_then(|it| Difference::of("error", None, changes(&expected, &it)));

        let (differing, added) = (self.differing(), self.found.borrow_mut().added.take());
        let earlier = self.found.borrow_mut().earlier.take();
        let stopped_at = self.iteration.get();
        let mut removed = self.removed();
        while removed.is_none() && !self.current.borrow().is_last() {
            self.next_iteration().await?;
            removed = self.removed();
        }
        let removed = removed.filter(|_| !fails_alike);
        // An unfinished recording has not got to every call of its last Graph.
        let is_past_the_end =
            !self.is_finished && removed.is_none() && stopped_at >= self.last_iteration;
        let is_excused = has_held_back && removed.is_none() && self.decisions.is_none();
        let result = outcome.ok();
        let differs = |new| Difference::of("result", None, changes(&header.result, new));
        let is_cut_short = self.decisions.is_some() && stopped_at < self.last_iteration;
        let result_differs =
            result.as_ref().filter(|_| self.is_finished || is_cut_short).and_then(differs);
        let difference = (earlier.or(differing))
            .or(added.filter(|_| !is_past_the_end))
            .or(failure.filter(|_| !is_excused))
            .or(removed)
            .or(result_differs);
        let Findings { call_count, last_boundary, .. } = self.found.take();
        Ok(Compared { difference, call_count, result, last_boundary })
    }

    /// How a replay ends that can go no further.
    fn halt() -> Error {
        Error::Thrown(Value::Null)
    }
}

impl Findings {
    fn start_graph(&mut self, difference: Option<Difference>) {
        self.earlier = self.earlier.take().or(difference);
        self.asked.clear();
    }
}

impl GraphRecorders for Replay<'_> {
    fn open<'a>(&'a self, graph: GraphRun<'a>) -> Later<'a, OpenGraph<'a>> {
        let (tasks, graph_id) = (graph.tasks, graph.evaluation.graph_name());
        let answer = async move |call| {
            let name = CallName::of(self.iteration.get(), graph_id, tasks, call)?;
            Ok(self.answer(name, tasks.shown_input(call)?))
        };
        ready(Ok(graph.recorded_by(Some(Box::new(Answered(answer)))))).boxed_local()
    }
}

impl RunRecorder for Replay<'_> {
    fn reach_boundary<'a>(&'a self, state: &'a mut LoopState) -> Later<'a, ()> {
        Box::pin(async move {
            if state.iteration == self.last_iteration {
                self.found.borrow_mut().last_boundary = Some(Boundary::at(state));
            }
            let next = self.next_iteration().await;
            next.inspect_err(|error| drop(self.damage.replace(Some(error.clone()))))?;
            for update in &self.current.borrow().updates {
                state.patch(&update.entries()?.unwrap_or_default());
            }
            Ok(())
        })
    }

    fn move_on<'a>(&'a self, _: &'a LoopState, _: Option<&'a Object>) -> Later<'a, ()> {
        ready(Ok(())).boxed_local()
    }

    fn stop(&self, _: &LoopState, _: Stop) -> Error {
        Self::halt()
    }
}

impl AgentDispatch for Offline {}
