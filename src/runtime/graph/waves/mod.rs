//! The recorder behind the `save` callback, which has the conductor go in waves.
//!
//! Each wave is announced in a save before it starts and confirmed in another after it ends, and
//! no call runs during a save. So a stored checkpoint always tells which calls finished, and which
//! may or may not have had their effect.

mod restore;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::future::ready;

use futures_util::FutureExt;

use super::composite::SEPARATOR;
use super::{CallId, Failure, Later, Recalled, Recorder, Reuse, Tasks};
use crate::checkpoint::{Envelope, Json};
use crate::error::{Error, Result, ensure};
use crate::runtime::observer::Observer;
use crate::runtime::recovery::is_held_back;
use crate::runtime::schedule::TaskId;
use crate::value::{Signal, Text, Value};

/// Where the checkpoints go.
pub trait Saver {
    fn save<'a>(&'a self, checkpoint: &'a Envelope) -> Later<'a, ()>;
}

/// What a Graph run's checkpoints are made with.
pub struct WaveSetup<'a> {
    pub tasks: &'a dyn Tasks,
    pub task_ids: &'a [Text],
    pub graph_id: Text,
    pub identity: GraphIdentity,
    pub input: &'a Value,
    pub version: Value,
    pub resume: Value,
    /// The run's options if they have `beforeNode`, or else `undefined`.
    pub screener: Value,
    /// By id, the answers to what `resume` lists as suspended.
    pub approvals: Value,
    /// The `runId` and the `executionId`, either of which may be `undefined`.
    pub ids: [Value; 2],
    pub saver: Box<dyn Saver + 'a>,
    pub signal: Signal,
    pub observer: Observer,
}

/// How a resume tells that it is given the same Graph.
pub struct GraphIdentity {
    pub graph_hash: Text,
    /// An Agent's Graph is not known by that hash, for which the JavaScript package took its own
    /// source code.
    pub is_of_agent: bool,
    /// For an Agent's Graph whose definition the checkpoint's version does not cover.
    pub definition_hash: Option<Text>,
}

pub struct Waves<'a> {
    setup: WaveSetup<'a>,
    /// The fields that every save has alike.
    fixed: Vec<(&'static str, Json)>,
    /// The `runId` and the `executionId`.
    pub ids: [Value; 2],
    state: RefCell<WaveState>,
}

#[derive(Default)]
struct WaveState {
    /// Restored tasks, then the others in order of completion.
    outputs: Vec<(Text, Json)>,
    /// The finished elements and inner calls of tasks that have not finished. They are stored among
    /// the outputs.
    elements: BTreeMap<CallId, Json>,
    announced: Vec<CallId>,
    /// Those of `announced` that are no longer uncertain.
    settled: BTreeSet<CallId>,
    /// The inner calls among `announced` that are idempotent, which the definition does not tell.
    repeatable: BTreeSet<CallId>,
    skipped: Vec<Text>,
    /// Each with its `PendingNodeCall`. An approved one stays listed until it is announced.
    suspended: BTreeMap<CallId, Json>,
    approved: BTreeSet<CallId>,
}

impl Waves<'_> {
    /// Tells whether the wave may start. If one of its calls is held back, none does.
    pub(super) async fn announce(&self, wave: &[CallId]) -> Result<bool> {
        self.setup.signal.check()?;
        let mut may_start = true;
        for &call in wave {
            may_start &= !self.screen(call).await?;
        }
        self.setup.signal.check()?;
        if may_start {
            let state = &mut *self.state.borrow_mut();
            wave.iter().for_each(|call| drop(state.suspended.remove(call)));
            state.announced = wave.to_vec();
            let inner = wave.iter().copied().filter(|&call| self.is_inner(call));
            state.repeatable =
                inner.filter(|it| self.setup.tasks.policy(it.task).is_idempotent).collect();
        }
        self.save().await?;
        self.setup.signal.check().map(|()| may_start)
    }

    /// Tells whether the call is suspended.
    async fn screen(&self, call: CallId) -> Result<bool> {
        let WaveSetup { tasks, screener, .. } = &self.setup;
        let is_approved = self.state.borrow().approved.contains(&call);
        let shown = self.state.borrow().suspended.get(&call).map(Json::digest);
        if shown.is_none() && (is_approved || screener.is_undefined()) {
            return Ok(false);
        }
        // An expression that fails here is passed over: the call then fails in the usual way.
        let is_call = call.element.is_some() || matches!(tasks.reuse(call.task), Ok(Reuse::No));
        let Some(pending) = is_call.then(|| tasks.pending(call).ok()).flatten() else {
            return Ok(false);
        };
        let is_held = match shown {
            // An approval is for the very input that was shown.
            Some(shown) => !is_approved || shown != Json::capture(&pending)?.digest(),
            None => is_held_back(screener, &pending).await?,
        };
        if is_held {
            self.hold(call, &pending)?;
        }
        Ok(is_held)
    }

    fn hold(&self, call: CallId, pending: &Value) -> Result<()> {
        let pending = Json::capture(pending)?;
        let state = &mut *self.state.borrow_mut();
        state.approved.remove(&call);
        state.suspended.insert(call, pending);
        Ok(())
    }

    /// A wave of which nothing is known leaves its announcement standing.
    pub(super) async fn confirm(&self) -> Result<()> {
        let settled = std::mem::take(&mut self.state.borrow_mut().settled);
        self.state.borrow_mut().announced.retain(|call| !settled.contains(call));
        if settled.is_empty() { Ok(()) } else { self.save().await }
    }

    pub(super) fn restored(&self, element: CallId) -> Option<Value> {
        self.state.borrow().elements.get(&element).map(|output| output.value.clone())
    }

    /// Replaces a task's elements by the list of them.
    pub(super) fn gathered(&self, task: TaskId) -> Result<()> {
        let state = &mut *self.state.borrow_mut();
        let all = state.elements.range(CallId::from(task)..CallId::from(task + 1));
        let list = Json::capture(&all.map(|(_, output)| &output.value).collect())?;
        state.elements.retain(|call, _| call.task != task);
        state.outputs.push((self.name(task.into()), list));
        Ok(())
    }

    /// Replaces a composite's inner calls by its output.
    pub(super) fn composed(&self, call: CallId, output: &Value) -> Result<()> {
        let prefix = format!("{}{SEPARATOR}", self.name(call));
        self.state.borrow_mut().elements.retain(|&it, _| !self.name(it).starts_with(&prefix));
        self.keep(call, Some(output))
    }

    fn is_inner(&self, call: CallId) -> bool {
        call.task as usize >= self.setup.task_ids.len()
    }

    /// Each output is read once, here. Later saves reuse its copy and its text.
    fn keep(&self, call: CallId, output: Option<&Value>) -> Result<()> {
        let copy = Json::capture(output.unwrap_or(&Value::Null))?;
        let state = &mut *self.state.borrow_mut();
        state.skipped.extend(output.is_none().then(|| self.name(call)));
        match call.element.is_some() || self.is_inner(call) {
            true => drop(state.elements.insert(call, copy)),
            false => state.outputs.push((self.name(call), copy)),
        }
        state.approved.remove(&call);
        state.settled.insert(call);
        Ok(())
    }

    async fn save(&self) -> Result<()> {
        let envelope = Envelope::seal(&self.scope(), &self.setup.version, || self.to_json())?;
        self.setup.saver.save(&envelope).await?;
        self.report("checkpoint.saved", &envelope)
    }

    fn to_json(&self) -> Result<Json> {
        let state = self.state.borrow();
        let tasks = state.outputs.iter().map(|(id, output)| (id.clone(), output));
        let elements = state.elements.iter().map(|(&call, output)| (self.name(call), output));
        let outputs = Json::object(tasks.chain(elements));
        let uncertain = Json::capture(&state.announced.iter().map(|&it| self.name(it)).collect())?;
        let approved = state.approved.iter().filter(|it| !state.suspended.contains_key(it));
        let repeatable = state.announced.iter().filter(|it| state.repeatable.contains(it));
        let mut lists = Vec::new();
        for (key, list) in [
            ("skipped", Value::from_iter(&state.skipped)),
            ("suspended", state.suspended.values().map(|it| &it.value).collect()),
            ("repeatable", repeatable.map(|&it| self.name(it)).collect()),
            ("approved", approved.map(|&it| self.name(it)).collect()),
        ] {
            lists.extend((list != array![]).then(|| Json::capture(&list).map(|it| (key, it))));
        }
        let lists = lists.into_iter().collect::<Result<Vec<_>>>()?;
        let always = [("outputs", outputs), ("uncertain", uncertain)];
        let fields = self.fixed.iter().chain(&always).chain(&lists);
        Ok(Json::object(fields.map(|(key, field)| ((*key).into(), field))))
    }

    fn name(&self, call: CallId) -> Text {
        let inner = self.setup.tasks.composed().and_then(|it| it.name(call.task));
        inner.unwrap_or_else(|| call.name(&self.setup.task_ids[call.task as usize]))
    }

    fn scope(&self) -> Value {
        format!("graph:{}", self.setup.graph_id).into()
    }

    fn report(&self, kind: &str, envelope: &Envelope) -> Result<()> {
        if !self.setup.observer.is_present() {
            return Ok(());
        }
        let [outputs, uncertain] = envelope.state.value.fields(["outputs", "uncertain"])?;
        let confirmed: Value = outputs.entries()?.unwrap_or_default().keys().collect();
        let lists = object! { "confirmed" => confirmed, "uncertain" => uncertain };
        let event = envelope.event(&self.ids[0], &self.ids[1]).spread(&lists)?;
        self.setup.observer.report(kind, || event)
    }
}

impl Recorder for Waves<'_> {
    fn recall(&self, call: CallId) -> Later<'_, Recalled> {
        let is_approved = self.state.borrow().approved.contains(&call);
        ready(Ok(Recalled::Unmade { is_approved })).boxed_local()
    }

    /// The announcement covers all attempts.
    fn begin(&self, _: CallId, _: u64, _: &Value) -> Later<'_, ()> {
        ready(Ok(())).boxed_local()
    }

    fn capture(&self, call: CallId, output: &Value) -> Result<Value> {
        if is_external(&self.setup.tasks.describe(call.task)?.1) {
            return Ok(Json::capture_output(defined(output)?)?.value);
        }
        defined(output).cloned()
    }

    fn finish(&self, call: CallId, output: &Value) -> Result<()> {
        self.keep(call, Some(output))
    }

    /// It stays uncertain, whatever the cause, as the JavaScript package has it.
    fn fail(&self, _: CallId, _: &Failure) {}

    fn pass(&self, call: CallId, reuse: Result<&Reuse, &Error>) -> Result<()> {
        match reuse {
            Ok(Reuse::Output(output)) => self.keep(call, Some(defined(output)?)),
            Ok(_) => self.keep(call, None),
            Err(_) => Ok(()),
        }
    }

    fn suspend(&self, call: CallId) -> Result<()> {
        self.hold(call, &self.setup.tasks.pending(call)?)?;
        self.state.borrow_mut().settled.insert(call);
        Ok(())
    }

    fn waves(&self) -> Option<&Waves<'_>> {
        Some(self)
    }
}

/// Whether the Node's result comes from the outside, and may hold a `Date` or another instance.
pub fn is_external(node: &str) -> bool {
    node.starts_with("INTERACTION.")
}

pub fn defined(output: &Value) -> Result<&Value> {
    let problem = "Checkpoint Node outputs must be JSON; use null instead of undefined";
    ensure(output.is_defined(), problem).map(|()| output)
}

/// The `checkpoint` option of a Graph that runs by itself.
pub struct GraphSaves {
    pub options: Value,
    /// The very object that `save` was last given.
    pub last_saved: RefCell<Value>,
}

impl GraphSaves {
    pub fn suspension(&self) -> Error {
        Error::detailed("GraphSuspendedError", "", self.last_saved.take())
    }
}

impl Saver for &GraphSaves {
    fn save<'a>(&'a self, checkpoint: &'a Envelope) -> Later<'a, ()> {
        Box::pin(async move {
            let checkpoint = self.options.adopt(checkpoint.to_value())?;
            self.last_saved.replace(checkpoint.clone());
            self.options.call_method_async("save", &[checkpoint]).await.map(drop)
        })
    }
}

/// The `graphHash` of a Graph written in code. It covers the source text of the callbacks.
pub fn hash_tasks(tasks: &Value) -> Result<Text> {
    let describe = |task: &Value| -> Result<Value> {
        let keys = ["id", "node", "dependencies", "bind", "validateOutput", "reuse", "bindingId"];
        let [id, node, dependencies, bind, validate, reuse, binding_id] = task.fields(keys)?;
        let mut description = vec![id, node, dependencies];
        for callback in [bind, validate, reuse].iter().filter(|callback| callback.is_truthy()) {
            description.push(callback.call_method("toString", &[])?);
        }
        description.extend(binding_id.is_truthy().then_some(binding_id));
        Ok(description.into())
    };
    let described =
        tasks.items()?.unwrap_or_default().iter().map(describe).collect::<Result<_>>()?;
    Ok(Json::capture(&described)?.digest())
}
