//! One run of a Graph that was written in code, whose tasks the host holds. It is here, and not in
//! `runtime`, because those tasks may be the leaves of a compiled Agent.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cache;
use super::run::{Evaluation, RunOptions};
use crate::checkpoint::Json;
use crate::error::Result;
use crate::runtime::graph::waves::{GraphIdentity, GraphSaves, WaveSetup, Waves, hash_tasks};
use crate::runtime::graph::{
    Approval, CallId, Conductor, Dispatch, FanOut, GraphEnd, Policy, Recorder, Reuse, Tasks,
};
use crate::runtime::observer::Observer;
use crate::runtime::schedule::{Schedule, TaskId, Topology};
use crate::value::{Signal, Text, Value};

/// The task has `reuse`. Shared with JavaScript.
const REUSES: u32 = 1;
/// It has `validateOutput`. Shared with JavaScript.
const VALIDATES: u32 = 2;
/// A definition or a model picked its call. Shared with JavaScript.
const GUARDED: u32 = 4;
/// It is an Agent's leaf with `retry`, `timeoutMs` or `forEach`. Shared with JavaScript.
const MANAGED: u32 = 8;

pub struct CodeRun {
    /// The `CodeRun` of `js/runtime/graph-run.ts`.
    host: Value,
    /// By task. It is empty if no task has any.
    traits: Vec<u32>,
    /// For each managed task that has been admitted, its Agent's Graph and its place in that.
    leaves: RefCell<FxHashMap<TaskId, (Rc<Evaluation>, TaskId)>>,
}

fn numbers(list: &Value) -> Result<Vec<u32>> {
    let list = list.items()?.unwrap_or_default();
    Ok(list.iter().filter_map(Value::as_number).map(|it| it as u32).collect())
}

impl CodeRun {
    pub fn new(host: Value, traits: &Value) -> Result<Self> {
        Ok(Self { host, traits: numbers(traits)?, leaves: RefCell::default() })
    }

    /// Gives the outputs by task id.
    pub async fn conduct(
        &self,
        dispatch: &impl Dispatch,
        topology: &Value,
        concurrency: u64,
        signal: Signal,
        hooks: Value,
        observer: Observer,
    ) -> Result<Value> {
        let topology = Topology::decode(&numbers(topology)?);
        let options = RunOptions { signal, ..RunOptions::read(hooks, Value::Undefined)? };
        let saves = options.value.get("checkpoint")?;
        if saves.is_truthy() {
            let saves = GraphSaves { options: saves, last_saved: RefCell::default() };
            let run = self.in_waves(dispatch, topology, concurrency, &options, saves, observer);
            Box::pin(run).await?;
        } else {
            // No callback of the host's runs before the call that began the run has returned.
            self.host.settled().await?;
            self.run(dispatch, Schedule::new(topology, concurrency), &options, None).await?;
        }
        self.host.call_method("finish", &[])
    }

    async fn run(
        &self,
        dispatch: &impl Dispatch,
        schedule: Schedule,
        RunOptions { signal, approver, .. }: &RunOptions,
        recorder: Option<&dyn Recorder>,
    ) -> Result<GraphEnd> {
        let first_error = RefCell::default();
        Conductor { tasks: self, dispatch, recorder, signal, approver, first_error }
            .run(schedule)
            .await
    }

    async fn in_waves(
        &self,
        dispatch: &impl Dispatch,
        topology: Topology,
        concurrency: u64,
        options: &RunOptions,
        saves: GraphSaves,
        observer: Observer,
    ) -> Result<()> {
        let [program, input] = self.host.fields(["program", "input"])?;
        let [id, ids, tasks, definition] = program.fields(["id", "ids", "tasks", "definition"])?;
        let ids = ids.items()?.unwrap_or_default();
        let task_ids = ids.iter().map(Value::to_js_string).collect::<Result<Vec<_>>>()?;
        let digest = |it| Json::capture(it).map(|it| it.digest());
        let identity = GraphIdentity {
            graph_hash: hash_tasks(&tasks)?,
            is_of_agent: definition.is_defined(),
            definition_hash: definition.defined().map(digest).transpose()?,
        };
        let [version, resume] = saves.options.fields(["version", "resume"])?;
        let setup = WaveSetup {
            tasks: self,
            task_ids: &task_ids,
            graph_id: id.to_js_string()?,
            identity,
            input: &input,
            version,
            resume,
            screener: Value::Undefined,
            approvals: options.approvals.clone(),
            ids: options.value.fields(["runId", "executionId"])?,
            saver: Box::new(&saves),
            signal: options.signal.clone(),
            observer,
        };
        let (waves, schedule) = Waves::open(setup, topology, concurrency).await?;
        self.host.call_method("identify", &waves.ids)?;
        match self.run(dispatch, schedule, options, Some(&waves)).await? {
            GraphEnd::Finished => Ok(()),
            GraphEnd::Waiting => Err(saves.suspension()),
        }
    }

    fn has(&self, task: TaskId, wanted: u32) -> bool {
        self.traits.get(task as usize).is_some_and(|traits| traits & wanted != 0)
    }

    /// The evaluation that answers for a managed task, and the call as that knows it.
    fn leaf(&self, call: CallId) -> Result<Option<(Rc<Evaluation>, CallId)>> {
        if !self.has(call.task, MANAGED) {
            return Ok(None);
        }
        let known = self.leaves.borrow().get(&call.task).cloned();
        let (evaluation, task) = known.map_or_else(|| self.open_leaf(call.task), Ok)?;
        Ok(Some((evaluation, CallId { task, ..call })))
    }

    fn open_leaf(&self, task: TaskId) -> Result<(Rc<Evaluation>, TaskId)> {
        let keys = ["number", "definition", "graph", "position", "input", "outputs"];
        let [number, definition, graph, position, input, outputs] =
            self.host.call_method("leaf", &[task.into()])?.fields(keys)?;
        let [number, graph, position] =
            [number, graph, position].map(|it| it.as_integer().unwrap_or_default());
        let plan = cache::get(number, &definition)?;
        let leaf =
            (Rc::new(Evaluation::over(plan, graph as usize, input, outputs)), position as u32);
        self.leaves.borrow_mut().insert(task, leaf.clone());
        Ok(leaf)
    }
}

impl Tasks for CodeRun {
    fn describe(&self, task: TaskId) -> Result<(Text, Text)> {
        let [id, node] = self.host.call_method("task", &[task.into()])?.fields(["id", "node"])?;
        Ok((id.to_js_string()?, node.to_js_string()?))
    }

    fn policy(&self, task: TaskId) -> Policy {
        if let Ok(Some((leaf, call))) = self.leaf(task.into()) {
            return leaf.policy(call.task);
        }
        let node = || self.describe(task).unwrap_or_default().1;
        let approval = self.has(task, GUARDED).then(|| Approval::for_node(&node()));
        Policy { approval, ..Policy::default() }
    }

    fn fan_out(&self, task: TaskId) -> Option<FanOut> {
        // A resume may have opened it before all of its dependencies had their outputs.
        self.has(task, MANAGED).then(|| self.leaves.borrow_mut().remove(&task))?;
        let (leaf, call) = self.leaf(task.into()).ok()??;
        leaf.fan_out(call.task)
    }

    fn reuse(&self, task: TaskId) -> Result<Reuse> {
        if let Some((leaf, call)) = self.leaf(task.into())? {
            return leaf.reuse(call.task);
        }
        if !self.has(task, REUSES) {
            return Ok(Reuse::No);
        }
        Ok(match self.host.call_method("reuse", &[task.into()])? {
            Value::Undefined => Reuse::No,
            Value::Null => Reuse::Skip,
            reused => Reuse::Output(reused.get("value")?),
        })
    }

    /// The host binds a task of its own as it makes the call, which spares a crossing.
    fn input(&self, call: CallId) -> Result<Value> {
        self.leaf(call)?.map_or(Ok(Value::Undefined), |(leaf, call)| leaf.input(call))
    }

    fn shown_input(&self, call: CallId) -> Result<Value> {
        match self.leaf(call)? {
            Some((leaf, call)) => leaf.shown_input(call),
            None => self.host.call_method("bind", &[call.task.into()]),
        }
    }

    fn check(&self, call: CallId, output: &Value) -> Result<()> {
        match self.leaf(call)? {
            Some((leaf, call)) => leaf.check(call, output),
            None if self.has(call.task, VALIDATES) => {
                self.host.call_method("validate", &[call.task.into(), output.clone()]).map(drop)
            }
            None => Ok(()),
        }
    }

    /// The host has kept what it got from a Worker.
    fn keep(&self, task: TaskId, output: Value, was_called: bool) -> Result<()> {
        if was_called {
            return Ok(());
        }
        self.host.call_method("keep", &[task.into(), output]).map(drop)
    }
}
