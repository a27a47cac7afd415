//! Loops written in code: a state Loop repeats a Graph until `done`, and a plan Loop runs the
//! Graphs that a generator yields.

use super::observer::Observer;
use crate::checkpoint::{Envelope, Json};
use crate::error::{Error, Result, ensure};
use crate::value::id::uuid;
use crate::value::{Signal, Text, Value, json};

const DEFAULT_MAX_ITERATIONS: u64 = 32;

pub fn limit_reached() -> Error {
    Error::new("Loop iteration limit reached")
}

/// The `runId` of the Graph that follows `iteration` finished ones; a restart gives the same.
pub fn run_id(execution_id: &Value, iteration: u64) -> Result<Value> {
    Ok(json::stringify(&array![execution_id, iteration])?.into())
}

/// Tells a run's `onGraph` hook, if it has one, about one Graph.
pub struct GraphAnnouncer<'a> {
    pub options: &'a Value,
    pub loop_id: Value,
    pub iteration: u64,
    pub graph_id: Value,
    pub nodes: Value,
}

impl GraphAnnouncer<'_> {
    pub fn announce(&self, status: &str) -> Result<()> {
        let event = object! {
            "loopId" => &self.loop_id,
            "iteration" => self.iteration,
            "graphId" => &self.graph_id,
            "nodes" => &self.nodes,
            "status" => status,
        };
        self.options.call_method("onGraph", &[event]).map(drop)
    }
}

/// One run of a Loop.
pub struct Loop {
    pub definition: Value,
    pub options: Value,
    /// The Runtime's `loopMaxIterations`.
    pub configured_budget: Value,
    pub observer: Observer,
    /// `(graph, input, options, stepSignal) => Promise<outputs>`
    pub run_graph: Value,
}

/// What a Loop's options say about each of its Graphs.
struct GraphOptions {
    concurrency: Value,
    signal: Signal,
    execution_id: Value,
    workers: Value,
    on_approval: Value,
}

impl Loop {
    pub async fn run(&self, input: Value) -> Result<Value> {
        let [checkpoint, saves, concurrency, signal, execution_id, workers, on_approval] =
            self.options.fields([
                "checkpoint",
                "stateCheckpoint",
                "concurrency",
                "signal",
                "executionId",
                "workers",
                "onApproval",
            ])?;
        ensure(!checkpoint.is_truthy(), "Use per-Graph checkpoints or a Loop stateCheckpoint")?;
        let execution_id = match saves.get("id")?.present().or(execution_id.present()) {
            Some(id) => id.clone(),
            None => self.observer.is_present().then(uuid).into(),
        };
        let options = GraphOptions {
            concurrency,
            signal: Signal(signal),
            execution_id,
            workers,
            on_approval,
        };
        if !self.definition.has("plan")? {
            return self.run_states(input, &options, saves.is_truthy().then_some(saves)).await;
        }
        let refusal = "Generator Loop checkpoints are unsupported; use an explicit state Loop";
        ensure(!saves.is_truthy(), refusal)?;
        self.run_plan(input, &options).await
    }

    fn budget(&self) -> Result<Option<u64>> {
        let own = self.definition.get("maxIterations")?;
        let budget = own.present().or(self.configured_budget.present());
        Ok(budget.map_or(Some(DEFAULT_MAX_ITERATIONS), Value::as_positive))
    }

    /// Runs a Graph with the Loop's options, overridden by those of `step`.
    async fn run_graph(
        &self,
        graph: &Value,
        input: Value,
        options: &GraphOptions,
        step: &Value,
    ) -> Result<Value> {
        let [concurrency, checkpoint, run_id, execution_id, step_signal, on_approval, approvals] =
            step.fields([
                "concurrency",
                "checkpoint",
                "runId",
                "executionId",
                "signal",
                "onApproval",
                "approvals",
            ])?;
        let workers = match options.workers.present() {
            Some(tables) => tables.own_path(&[graph.get("id")?.to_js_string()?])?,
            None => Value::Undefined,
        };
        let merged = object! {
            "concurrency" =>? concurrency.defined().unwrap_or(&options.concurrency),
            "signal" =>? &options.signal.0,
            "checkpoint" =>? checkpoint,
            "runId" =>? run_id,
            "executionId" =>? execution_id.defined().unwrap_or(&options.execution_id),
            "workers" =>? workers,
            "onApproval" =>? on_approval.defined().unwrap_or(&options.on_approval),
            "approvals" =>? approvals,
        };
        self.run_graph.call_async(&[graph.clone(), input, merged, step_signal]).await
    }

    async fn run_states(
        &self,
        mut state: Value,
        options: &GraphOptions,
        saves: Option<Value>,
    ) -> Result<Value> {
        let invalid = || Error::new("maxIterations must be a positive integer");
        let budget = self.budget()?.ok_or_else(invalid)?;
        let [graph, bind, update, done] =
            self.definition.fields(["graph", "bind", "update", "done"])?;
        let saves = saves.map(|saves| StateSaves::new(saves, &self.observer)).transpose()?;
        let mut first = 0;
        if let Some(stored) = saves.as_ref().map(|it| it.restore(budget)).transpose()?.flatten() {
            if stored.completed {
                return Ok(stored.state);
            }
            // Callbacks may change the state in place, so it must be one object from here on.
            (first, state) = (stored.iteration, self.options.adopt(stored.state)?);
        }
        for iteration in first..budget {
            options.signal.check()?;
            let current = std::slice::from_ref(&state);
            let graph = if graph.is_function() { graph.call(current)? } else { graph.clone() };
            let input = bind.call(current)?;
            let run_id =
                options.execution_id.defined().map(|id| run_id(id, iteration)).transpose()?;
            let output =
                self.run_graph(&graph, input, options, &object! { "runId" => run_id }).await?;
            options.signal.check()?;
            state = update.call(&[state, output.clone()])?;
            let completed = done.call(&[state.clone(), output])?;
            if let Some(saves) = &saves {
                saves.save(iteration + 1, &state, &completed).await?;
            }
            if completed.is_truthy() {
                return Ok(state);
            }
        }
        Err(limit_reached())
    }

    async fn run_plan(&self, input: Value, options: &GraphOptions) -> Result<Value> {
        let id = self.definition.get("id")?;
        let budget = self.budget()?.filter(|_| id.as_nonblank().is_some());
        let budget =
            budget.ok_or_else(|| Error::new("Loop ID and positive maxIterations are required"))?;
        options.signal.check()?;
        let plan = self.definition.call_method("plan", &[input])?;
        let outcome = self.follow(&plan, id, budget, options).await;
        // This runs the plan's `finally` blocks, and an error from one replaces the outcome.
        if plan.get("return")?.is_function() {
            plan.call_method_async("return", &[Value::Undefined]).await?;
        }
        outcome
    }

    async fn follow(
        &self,
        plan: &Value,
        id: Value,
        budget: u64,
        options: &GraphOptions,
    ) -> Result<Value> {
        let is_watched = self.options.get("onGraph")?.present().is_some();
        let mut resumed = plan.call_method_async("next", &[]).await?;
        let mut iteration = 0;
        loop {
            let [done, step] = resumed.fields(["done", "value"])?;
            options.signal.check()?;
            if done.is_truthy() {
                return Ok(step);
            }
            if iteration == budget {
                return Err(limit_reached());
            }
            let [kind, graph, input, overrides] =
                step.fields(["kind", "graph", "input", "options"])?;
            let [graph_id, tasks] = graph.fields(["id", "tasks"])?;
            let is_step = kind == "graph".into() && tasks.is_truthy();
            ensure(is_step, "Loop plan must yield graphStep invocations")?;

            let announcer =
                is_watched.then(|| task_ids(&tasks)).transpose()?.map(|nodes| GraphAnnouncer {
                    options: &self.options,
                    loop_id: id.clone(),
                    iteration,
                    graph_id,
                    nodes,
                });
            let announce = |status| announcer.as_ref().map_or(Ok(()), |it| it.announce(status));
            announce("started")?;
            resumed = match self.run_graph(&graph, input, options, &overrides).await {
                Ok(outputs) => {
                    options.signal.check()?;
                    announce("completed")?;
                    plan.call_method_async("next", &[outputs]).await?
                }
                Err(Error::Thrown(error)) => {
                    announce("failed")?;
                    options.signal.check()?;
                    plan.call_method_async("throw", &[error]).await?
                }
                Err(own) => return Err(own),
            };
            iteration += 1;
        }
    }
}

fn task_ids(tasks: &Value) -> Result<Value> {
    tasks.items()?.unwrap_or_default().iter().map(|task| task.get("id")).collect()
}

/// The `stateCheckpoint` of a state Loop.
struct StateSaves<'a> {
    options: Value,
    id: Value,
    scope: Text,
    version: Value,
    observer: &'a Observer,
}

struct StoredState {
    iteration: u64,
    state: Value,
    completed: bool,
}

impl<'a> StateSaves<'a> {
    fn new(options: Value, observer: &'a Observer) -> Result<Self> {
        let [id, version] = options.fields(["id", "version"])?;
        let scope = format!("loop:{}", id.to_js_string()?).into();
        Ok(Self { options, id, scope, version, observer })
    }

    fn restore(&self, budget: u64) -> Result<Option<StoredState>> {
        let resume = self.options.get("resume")?;
        let Some(resume) = resume.present() else { return Ok(None) };
        let envelope = Envelope::open(resume, &(&self.scope).into(), &self.version)?;
        let [iteration, state, completed] =
            envelope.state.value.fields(["iteration", "state", "completed"])?;
        let iteration = iteration.as_integer().and_then(|count| u64::try_from(count).ok());
        let iteration = iteration.filter(|&count| count <= budget);
        let iteration = iteration.ok_or_else(|| Error::new("Invalid loop checkpoint iteration"))?;
        self.report("checkpoint.restored", &envelope)?;
        Ok(Some(StoredState { iteration, state, completed: completed.is_truthy() }))
    }

    async fn save(&self, iteration: u64, state: &Value, completed: &Value) -> Result<()> {
        let state =
            object! { "iteration" => iteration, "state" => state, "completed" => completed };
        let envelope =
            Envelope::seal(&(&self.scope).into(), &self.version, || Json::capture(&state))?;
        self.options.call_method_async("save", &[envelope.to_value()]).await?;
        self.report("checkpoint.saved", &envelope)
    }

    fn report(&self, kind: &str, envelope: &Envelope) -> Result<()> {
        self.observer.report(kind, || envelope.event(&self.id, &self.id))
    }
}
