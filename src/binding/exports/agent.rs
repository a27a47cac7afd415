//! Compiled Agents. Most exports begin with a plan's number and its definition: see `agent::cache`.

use std::cell::RefCell;
use std::rc::Rc;

use super::checkpoint::WaveRunner;
use crate::agent::compile::compile;
use crate::agent::diagnostic::diagnostic;
use crate::agent::expression::Purpose;
use crate::agent::plan::Leaf;
use crate::agent::preflight::{Workers, deployed_workers, preflight};
use crate::agent::run::{Decision, Evaluation, Execution, Phase, Progress, Scheduler};
use crate::agent::{Plan, cache};
use crate::checkpoint::graph::Tasks;
use crate::error::Result;
use crate::runtime::observer::Observer;
use crate::runtime::schedule::TaskId;
use crate::value::{Function, Value};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "diagnostic" => Function::new(|[code, path, message]| {
            Ok(diagnostic(code, &path.to_js_string()?, message))
        }),
        "validate" => Function::new(|[source]| compile(&source).map(drop)),
        "compile" => Function::new(|[source]| {
            let (number, plan) = cache::add(&source)?;
            Ok(array![number, &plan.source])
        }),
        "program" => Function::new(|[number, source, graph]| {
            Ok(program(&*plan(&number, &source)?, index(&graph)))
        }),
        "leaves" => Function::new(|[number, source, graph]| {
            Ok(leaves(&*plan(&number, &source)?, index(&graph)))
        }),
        "dependencies" => Function::new(|[number, source, graph, task]| {
            let program = &plan(&number, &source)?.programs[index(&graph)];
            Ok(Value::from_iter(program.dependencies(index(&task) as TaskId)))
        }),
        "deployedWorkers" => Function::new(|[number, source, registry, profiles]| {
            deployed_workers(&*plan(&number, &source)?, &registry, &profiles)
        }),
        "preflight" => Function::new(|[number, source, bindings, workers, only]| {
            let plan = plan(&number, &source)?;
            let graphs =
                (0..plan.graphs.len()).filter(|&it| only.is_undefined() || it == index(&only));
            let pins = preflight(&plan, graphs, &bindings, &Workers::read(&workers)?)?;
            Ok(Value::from_iter(pins.into_iter().map(Value::from_iter)))
        }),
        "reuse" => on_own(reuse),
        "bind" => on_own(|evaluation, task, outputs| {
            evaluation.leaf_input(task, outputs, Purpose::HandOut)
        }),
        "check" => {
            on_own(|evaluation, task, output| evaluation.check(task, output).map(Value::from))
        }
        "openPlan" => {
            Function::new(|[number, source, input]| open_plan(plan(&number, &source)?, input))
        }
        "run" => Function::task(run),
        _ => return None,
    })
}

fn plan(number: &Value, definition: &Value) -> Result<Rc<Plan>> {
    cache::get(number.as_integer().unwrap_or_default(), definition)
}

fn index(number: &Value) -> usize {
    number.as_number().unwrap_or_default() as usize
}

/// What `js/runtime/agent/plan.ts` needs to schedule a Graph.
fn program(plan: &Plan, graph: usize) -> Value {
    let program = &plan.programs[graph];
    let invocations =
        || (0..program.leaves.len()).map(|task| plan.invocation(graph, task as TaskId));
    object! {
        "id" => plan.graph_name(graph),
        "ids" => Value::from_iter(&program.task_ids),
        "nodes" => Value::from_iter(invocations().map(|(node, _)| node)),
        "hasRequire" => Value::from_iter(invocations().map(|(_, require)| require.is_some())),
        "isConditional" => Value::from_iter(program.leaves.iter().map(|leaf| leaf.is_conditional)),
        "topology" => Value::from_iter(program.topology.iter().copied()),
    }
}

/// Where each task comes from.
fn leaves(plan: &Plan, graph: usize) -> Value {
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

/// `undefined` to run the task, `null` to skip it, or the id of the task whose output it takes.
fn reuse(evaluation: &Evaluation, task: TaskId, results: &Value) -> Result<Value> {
    Ok(match evaluation.decide(task, results)? {
        Decision::Run => Value::Undefined,
        Decision::Skip => Value::Null,
        Decision::Repeat(id) => id.into(),
    })
}

/// A callback of one of `compiled.graphs`' tasks, which a host may call in any way that it likes.
fn on_own(step: fn(&Evaluation, TaskId, &Value) -> Result<Value>) -> Function {
    Function::new(move |[number, source, graph, task, operand, input]| {
        let evaluation = Evaluation::new(plan(&number, &source)?, index(&graph), input);
        step(&evaluation, index(&task) as TaskId, &operand)
    })
}

/// Behind `compiled.plan`. `advance` takes the last Graph's outputs, and gives the next Graph or
/// the result.
fn open_plan(plan: Rc<Plan>, input: Value) -> Result<Value> {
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
async fn run(arguments: [Value; 9]) -> Result<Value> {
    let [number, source, graph, input, options, bindings, host, configured_concurrency, observer] =
        arguments;
    let (plan, scheduler) = (plan(&number, &source)?, HostScheduler::connect(host)?);
    let observer = Observer(observer);
    let execution =
        Execution { plan, scheduler, options, bindings, configured_concurrency, observer };
    match graph.defined() {
        Some(graph) => execution.run_graph(index(graph), input).await,
        None => execution.run(input).await,
    }
}

/// The `AgentScheduler` of `js/runtime/agent/run.ts`.
struct HostScheduler {
    host: Value,
    current: Rc<RefCell<Option<Rc<Evaluation>>>>,
}

impl HostScheduler {
    fn connect(host: Value) -> Result<Self> {
        let current = Rc::<RefCell<Option<Rc<Evaluation>>>>::default();
        let shared = current.clone();
        // One function for the three steps, as each one handed out costs a closure for every run.
        let step = Function::new(move |[step, task, operand]| {
            let evaluation = shared.borrow().clone().expect("a Graph is running");
            let task = index(&task) as TaskId;
            match index(&step) {
                0 => reuse(&evaluation, task, &operand),
                1 => evaluation.leaf_input(task, &operand, Purpose::HandOut),
                2 => evaluation.leaf_input(task, &operand, Purpose::Lend),
                _ => evaluation.check(task, &operand).map(Value::from),
            }
        });
        host.call_method("connect", &[step.into()])?;
        Ok(Self { host, current })
    }
}

impl Scheduler for HostScheduler {
    async fn run(
        &self,
        graph: usize,
        concurrency: u64,
        [run_id, execution_id]: [Value; 2],
    ) -> Result<Value> {
        self.host
            .call_method_async("run", &[graph.into(), concurrency.into(), run_id, execution_id])
            .await
    }

    fn tasks(&self, graph: usize) -> Result<(impl Tasks, Value)> {
        let runner = self.host.call_method("waveRunner", &[graph.into()])?;
        Ok((WaveRunner::new(runner.clone())?, runner.get("results")?))
    }

    fn evaluate_with(&self, evaluation: Option<Rc<Evaluation>>) {
        self.current.replace(evaluation);
    }

    async fn on_boundary(&self, boundary: Value) -> Result<Value> {
        self.host.call_method_async("onBoundary", &[boundary]).await
    }
}
