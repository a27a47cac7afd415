//! Digests, envelopes and Graph checkpoints.

use crate::checkpoint::graph::{
    CheckpointedGraph, INVALID_SET, Screening, Tasks, Unit, hash_tasks,
};
use crate::checkpoint::{Envelope, Json, reconcile};
use crate::error::{Result, ensure};
use crate::runtime::observer::Observer;
use crate::runtime::schedule::TaskId;
use crate::value::{Pending, Signal, Text, Value};

exports![digest, seal, open, reconcile, run_graph];

fn digest(value: Value) -> Result<Text> {
    Ok(Json::capture(&value)?.digest())
}

fn seal(scope: Value, version: Value, state: Value) -> Result<Value> {
    Ok(Envelope::seal(&scope, &version, || Json::capture(&state))?.to_value())
}

fn open(checkpoint: Value, scope: Value, version: Value) -> Result<Value> {
    Ok(Envelope::open(&checkpoint, &scope, &version)?.state.value)
}

fn reconcile(checkpoint: Value, resolutions: Value, observer: Observer) -> Result<Value> {
    reconcile::reconcile(&checkpoint, &resolutions, &observer)
}

async fn run_graph(
    graph: Value,
    topology: Value,
    input: Value,
    options: Value,
    concurrency: f64,
    runner: Value,
    observer: Observer,
) -> Result<()> {
    let [id, tasks] = graph.fields(["id", "tasks"])?;
    let [saves, signal, run_id, execution_id] =
        options.fields(["checkpoint", "signal", "runId", "executionId"])?;
    let [version, resume] = saves.fields(["version", "resume"])?;
    let task_id = |task: &Value| task.get("id")?.to_js_string();
    let task_ids =
        tasks.items()?.unwrap_or_default().iter().map(task_id).collect::<Result<Vec<_>>>()?;
    let topology = topology.items()?.unwrap_or_default();
    let topology: Vec<_> =
        topology.iter().filter_map(Value::as_number).map(|it| it as u32).collect();
    let graph = CheckpointedGraph {
        id: id.to_js_string()?,
        task_ids: &task_ids,
        topology: &topology,
        graph_hash: hash_tasks(&tasks)?,
        is_pinned_by_version: false,
        version,
        resume,
        screening: Screening::default(),
        concurrency: concurrency as u64,
        run_id,
        execution_id,
        signal: Signal(signal),
        observer,
    };
    graph.run(&input, &WaveRunner(runner), &saves).await.map(drop)
}

/// The `WaveRunner` of `js/runtime/runners.ts`.
pub struct WaveRunner(pub Value);

impl Tasks for WaveRunner {
    fn identify(&self, run_id: &Value, execution_id: &Value) -> Result<()> {
        self.0.call_method("identify", &[run_id.clone(), execution_id.clone()]).map(drop)
    }

    fn reserve(&self, tasks: Vec<TaskId>) -> Result<()> {
        self.0.call_method("reserve", &[Value::from_iter(tasks)]).map(drop)
    }

    fn restore(&self, unit: Unit, output: &Value) -> Result<()> {
        ensure(unit.element.is_none(), INVALID_SET)?;
        self.0.call_method("accept", &[unit.task.into(), output.clone()]).map(drop)
    }

    fn start(&self, Unit { task, element }: Unit) -> Pending {
        self.0.call_method_async("runUnit", &[task.into(), element.into()])
    }
}
