//! Compiled Agents. Most exports begin with a plan's number and its definition: see `agent::cache`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use strum::FromRepr;

use super::checkpoint::WaveRunner;
use crate::agent::diagnostic::{self, to_diagnostic};
use crate::agent::expression::Purpose;
use crate::agent::plan::Leaf;
use crate::agent::preflight::{self, Workers};
use crate::agent::run::{self, Calls, Decision, Evaluation, Execution, Phase, Progress, Scheduler};
use crate::agent::{Plan, cache, compile, outline};
use crate::binding::driver::internal;
use crate::checkpoint::graph::{Tasks, Unit};
use crate::error::{Error, Result};
use crate::runtime::observer::Observer;
use crate::runtime::schedule::TaskId;
use crate::value::{Function, Text, Value};

exports![
    diagnostic,
    validate,
    outline,
    compile,
    program,
    leaves,
    dependencies,
    deployed_workers,
    preflight,
    problems,
    step,
    perform,
    open_plan,
    run
];

fn diagnostic(code: Value, path: Text, message: Value) -> Result<Value> {
    Ok(diagnostic::diagnostic(code, &path, message))
}

fn validate(source: Value) -> Result<()> {
    compile::compile(&source).map(drop)
}

fn outline(source: Value) -> Result<Value> {
    Ok(outline::outline(&compile::compile(&source)?))
}

fn compile(source: Value) -> Result<Value> {
    let (number, plan) = cache::add(&source)?;
    Ok(array![number, &plan.source])
}

fn program(number: i64, source: Value, graph: usize) -> Result<Value> {
    Ok(describe_program(&*cache::get(number, &source)?, graph))
}

fn leaves(number: i64, source: Value, graph: usize) -> Result<Value> {
    Ok(describe_leaves(&*cache::get(number, &source)?, graph))
}

fn dependencies(number: i64, source: Value, graph: usize, task: usize) -> Result<Value> {
    let program = &cache::get(number, &source)?.programs[graph];
    Ok(Value::from_iter(program.dependencies(task as TaskId)))
}

fn deployed_workers(number: i64, source: Value, registry: Value, profiles: Value) -> Result<Value> {
    preflight::deployed_workers(&*cache::get(number, &source)?, &registry, &profiles)
}

fn preflight(
    number: i64,
    source: Value,
    bindings: Value,
    workers: Value,
    only: Option<usize>,
) -> Result<Value> {
    let plan = cache::get(number, &source)?;
    let graphs = (0..plan.graphs.len()).filter(|&it| only.is_none_or(|only| it == only));
    let pins = preflight::preflight(&plan, graphs, &bindings, &Workers::read(&workers)?)?;
    Ok(Value::from_iter(pins.into_iter().map(Value::from_iter)))
}

fn problems(source: Value) -> Result<Value> {
    compile::problems(&source).into_iter().map(to_diagnostic).collect()
}

/// For the tasks of `compiled.graphs`, which a host may call in any way that it likes.
fn step(arguments: &[Value]) -> Result<Value> {
    let [number, source, graph, input, outputs, step @ ..] = arguments else {
        return Err(malformed());
    };
    let plan = cache::get(number.as_integer().unwrap_or_default(), source)?;
    evaluate(&Evaluation::new(plan, index(graph), input.clone()), outputs, step)
}

async fn perform(
    number: i64,
    source: Value,
    graph: usize,
    input: Value,
    outputs: Value,
    task: Value,
    calls: Value,
) -> Result<Value> {
    let evaluation = Evaluation::new(cache::get(number, &source)?, graph, input);
    run::perform(&evaluation, unit(&task, &Value::Undefined), &outputs, &HostCalls(calls)).await
}

fn index(number: &Value) -> usize {
    number.as_number().unwrap_or_default() as usize
}

/// What `js/runtime/agent/plan.ts` needs to schedule a Graph.
fn describe_program(plan: &Plan, graph: usize) -> Value {
    let program = &plan.programs[graph];
    let invocations =
        || (0..program.leaves.len()).map(|task| plan.invocation(graph, task as TaskId));
    let read = |(from, path)| object! { "from" => from, "path" => Value::from_iter(path) };
    let reads = |task| plan.reads_ahead(graph, task).map(read).collect::<Value>();
    object! {
        "id" => plan.graph_name(graph),
        "ids" => Value::from_iter(&program.task_ids),
        "nodes" => Value::from_iter(invocations().map(|it| &it.node_type)),
        "hasRequire" => Value::from_iter(invocations().map(|it| it.require.is_some())),
        "isManaged" => Value::from_iter(invocations().map(|it| it.is_managed())),
        "isConditional" => Value::from_iter(program.leaves.iter().map(|leaf| leaf.is_conditional)),
        "readsAhead" => Value::from_iter((0..program.leaves.len() as TaskId).map(reads)),
        "topology" => Value::from_iter(program.topology.iter().copied()),
    }
}

/// Where each task comes from.
fn describe_leaves(plan: &Plan, graph: usize) -> Value {
    let program = &plan.programs[graph];
    let describe = |(leaf, id): (&Leaf, _)| {
        let frame = &program.frames[leaf.place.frame];
        let node = plan.node(frame, leaf.place.site);
        let source = object! {
            "graphId" => plan.graph_name(frame.layout.graph),
            "nodeId" => &node.id,
            "path" => node.at.to_string(),
            "invocationPath" => Value::from_iter(leaf.binding_id.as_ref().unwrap_or(id).split('/')),
        };
        object! { "source" => source, "bindingId" =>? leaf.binding_id.as_ref() }
    };
    program.leaves.iter().zip(&program.task_ids).map(describe).collect()
}

fn unit(task: &Value, element: &Value) -> Unit {
    Unit { task: index(task) as TaskId, element: element.defined().map(index) }
}

/// What the host can ask about a leaf. Shared with JavaScript.
#[derive(FromRepr)]
enum Step {
    Reuse,
    Bind,
    BindFrozen,
    Check,
    CheckCall,
}

/// `arguments` are those of `Evaluate` in `js/runtime/agent/plan.ts`.
fn evaluate(evaluation: &Evaluation, results: &Value, arguments: &[Value]) -> Result<Value> {
    let [step, task, operands @ ..] = arguments else { return Err(malformed()) };
    let task = index(task) as TaskId;
    match (Step::from_repr(index(step)).ok_or_else(malformed)?, operands) {
        (Step::Reuse, []) => Ok(match evaluation.decide(task, results)? {
            Decision::Run => Value::Undefined,
            Decision::Skip => Value::Null,
            Decision::Repeat(key) => key.into(),
        }),
        (Step::Bind, ahead) => evaluation.plain_input(task, results, ahead, Purpose::HandOut),
        (Step::BindFrozen, ahead) => evaluation.plain_input(task, results, ahead, Purpose::Lend),
        (Step::Check, [output]) => evaluation.check(task, output).map(Value::from),
        (Step::CheckCall, [output]) => evaluation.check_call(task, output).map(Value::from),
        _ => Err(malformed()),
    }
}

fn malformed() -> Error {
    internal("a step has the wrong operands")
}

/// The `CheckedCalls` of `js/runtime/agent/plan.ts`.
struct HostCalls(Value);

impl Calls for HostCalls {
    async fn call(
        &self,
        input: Value,
        element: Option<usize>,
        attempt: u64,
        timeout_ms: Option<u64>,
    ) -> Result<Value> {
        let details =
            object! { "element" =>? element, "attempt" => attempt, "timeoutMs" =>? timeout_ms };
        self.0.call_method_async("call", &[input, details]).await
    }

    async fn pause(&self, milliseconds: f64) -> Result<()> {
        self.0.call_method_async("pause", &[milliseconds.into()]).await.map(drop)
    }
}

/// Behind `compiled.plan`. `advance` takes the last Graph's outputs, and gives the next Graph or
/// the result.
fn open_plan(number: i64, source: Value, input: Value) -> Result<Value> {
    let plan = cache::get(number, &source)?;
    let run = RefCell::new((Progress::begin(plan.clone(), input)?, None));
    // Only the generator calls this, and a generator cannot be re-entered.
    let advance = Function::new(move |[results]| {
        let (progress, running) = &mut *run.borrow_mut();
        if let Some(evaluation) = running.take() {
            progress.record(evaluation, &results)?;
            progress.transition()?;
        }
        if progress.phase == Phase::Ready {
            progress.check_due()?;
        }
        if progress.phase != Phase::Running {
            return Ok(object! { "value" => progress.output()? });
        }
        let (graph, input) = progress.graph_to_run(Purpose::HandOut)?;
        *running = Some(Rc::new(Evaluation::new(plan.clone(), graph, input.clone())));
        Ok(object! { "graph" => plan.graph_name(graph), "value" => input })
    });
    Ok(object! { "advance" => advance })
}

/// Runs the whole Agent, or only `graph`.
async fn run(
    number: i64,
    source: Value,
    graph: Option<usize>,
    input: Value,
    options: Value,
    bindings: Value,
    host: Value,
    results: Value,
    configured_concurrency: Value,
    observer: Observer,
) -> Result<Value> {
    let plan = cache::get(number, &source)?;
    let scheduler = HostScheduler {
        host,
        current: Rc::new(Current { evaluation: RefCell::default(), results }),
        is_connected: Cell::new(false),
    };
    let execution =
        Execution { plan, scheduler, options, bindings, configured_concurrency, observer };
    match graph {
        Some(graph) => execution.run_graph(graph, input).await,
        None => execution.run(input).await,
    }
}

/// The `AgentScheduler` of `js/runtime/agent/run.ts`.
struct HostScheduler {
    host: Value,
    current: Rc<Current>,
    is_connected: Cell<bool>,
}

/// The Graph that is running.
struct Current {
    evaluation: RefCell<Option<Rc<Evaluation>>>,
    /// The host empties this one array for each Graph.
    results: Value,
}

impl Current {
    fn evaluation(&self) -> Rc<Evaluation> {
        self.evaluation.borrow().clone().expect("a Graph is running")
    }
}

impl HostScheduler {
    /// The functions through which the host asks about the running Graph's leaves. They are handed
    /// out with the first Graph only, as each costs a closure on both sides.
    fn steps(&self) -> [Value; 2] {
        if self.is_connected.replace(true) {
            return Default::default();
        }
        let current = self.current.clone();
        let step = Function::variadic(move |arguments| {
            evaluate(&current.evaluation(), &current.results, arguments)
        });
        let manage =
            Function::method(&self.current, |current, [task, element, calls]| async move {
                let (unit, calls) = (unit(&task, &element), HostCalls(calls));
                run::perform(&current.evaluation(), unit, &current.results, &calls).await
            });
        [step.into(), manage.into()]
    }
}

impl Scheduler for HostScheduler {
    async fn run(
        &self,
        graph: usize,
        concurrency: u64,
        [run_id, execution_id]: [Value; 2],
    ) -> Result<Value> {
        let [step, manage] = self.steps();
        let arguments = [step, manage, graph.into(), concurrency.into(), run_id, execution_id];
        self.host.call_method_async("run", &arguments).await
    }

    fn tasks(&self, graph: usize) -> Result<(impl Tasks, Value)> {
        let [step, manage] = self.steps();
        let runner = self.host.call_method("waveRunner", &[step, manage, graph.into()])?;
        Ok((WaveRunner(runner), self.current.results.clone()))
    }

    fn tasks_finished(&self) -> Result<()> {
        self.host.call_method("wavesFinished", &[]).map(drop)
    }

    fn evaluate_with(&self, evaluation: Option<Rc<Evaluation>>) {
        self.current.evaluation.replace(evaluation);
    }

    async fn on_boundary(&self, boundary: Value) -> Result<Value> {
        self.host.call_method_async("onBoundary", &[boundary]).await
    }
}
