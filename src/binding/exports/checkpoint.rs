//! Digests, envelopes and Graph checkpoints.

use crate::checkpoint::graph::{
    CheckpointedGraph, INVALID_SET, Screening, Tasks, Unit, hash_tasks,
};
use crate::checkpoint::reconcile::reconcile;
use crate::checkpoint::{Envelope, Json};
use crate::error::{Result, ensure};
use crate::runtime::observer::Observer;
use crate::runtime::schedule::TaskId;
use crate::value::{Function, Pending, Signal, Value};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "digest" => Function::new(|[value]| Ok(Json::capture(&value)?.digest())),
        "seal" => Function::new(|[scope, version, state]| {
            Ok(Envelope::seal(&scope, &version, || Json::capture(&state))?.to_value())
        }),
        "open" => Function::new(|[checkpoint, scope, version]| {
            Ok(Envelope::open(&checkpoint, &scope, &version)?.state.value)
        }),
        "reconcile" => Function::new(|[checkpoint, resolutions, observer]| {
            reconcile(&checkpoint, &resolutions, &Observer(observer))
        }),
        "runGraph" => Function::task(run_graph),
        _ => return None,
    })
}

async fn run_graph(arguments: [Value; 7]) -> Result<()> {
    let [graph, topology, input, options, concurrency, runner, observer] = arguments;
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
        concurrency: concurrency.as_number().unwrap_or_default() as u64,
        run_id,
        execution_id,
        signal: Signal(signal),
        observer: Observer(observer),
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
