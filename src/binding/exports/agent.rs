//! Compiled Agents. Most exports begin with a plan's number and its definition: see `agent::cache`.

use std::cell::RefCell;

use crate::agent::diagnostic::{self, to_diagnostic};
use crate::agent::expression::Purpose;
use crate::agent::plan::{Invocation, Leaf};
use crate::agent::preflight::{self, Workers};
use crate::agent::run::{AgentRun, Evaluation, LoopState, Phase, RunOptions};
use crate::agent::{Plan, cache, compile, outline};
use crate::binding::dispatch::HostDispatch;
use crate::error::Result;
use crate::runtime::graph::{Reuse, Tasks};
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
    bind,
    reuse,
    check,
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

/// This and the next two are for the tasks of `compiled.graphs`, which a host may call in any way
/// that it likes.
fn bind(
    number: i64,
    source: Value,
    graph: usize,
    task: usize,
    input: Value,
    outputs: Value,
) -> Result<Value> {
    let tasks = Evaluation::over(cache::get(number, &source)?, graph, input, outputs);
    tasks.input((task as TaskId).into())
}

/// `undefined` if the task is to run, `null` if it is skipped, or else `{ value }`.
fn reuse(
    number: i64,
    source: Value,
    graph: usize,
    task: usize,
    input: Value,
    outputs: Value,
) -> Result<Value> {
    let tasks = Evaluation::over(cache::get(number, &source)?, graph, input, outputs);
    Ok(match tasks.gate(task as TaskId)? {
        Reuse::No => Value::Undefined,
        Reuse::Skip => Value::Null,
        Reuse::Output(output) => object! { "value" => output },
    })
}

fn check(number: i64, source: Value, graph: usize, task: usize, output: Value) -> Result<()> {
    let tasks = Evaluation::over(cache::get(number, &source)?, graph, ().into(), ().into());
    tasks.check((task as TaskId).into(), &output)
}

/// What the host needs to make a Graph's calls.
fn describe_program(plan: &Plan, graph: usize) -> Value {
    let program = &plan.programs[graph];
    let node = |task| &plan.invocation(graph, task as TaskId).node_type;
    object! {
        "id" => plan.graph_name(graph),
        "ids" => Value::from_iter(&program.task_ids),
        "nodes" => Value::from_iter((0..program.leaves.len()).map(node)),
    }
}

/// Where each task comes from, and which callbacks it needs.
fn describe_leaves(plan: &Plan, graph: usize) -> Value {
    let program = &plan.programs[graph];
    let describe = |((leaf, id), task): ((&Leaf, _), _)| {
        let frame = &program.frames[leaf.place.frame];
        let node = plan.node(frame, leaf.place.site);
        let source = object! {
            "graphId" => plan.graph_name(frame.layout.graph),
            "nodeId" => &node.id,
            "path" => node.at.to_string(),
            "invocationPath" => Value::from_iter(leaf.binding_id.as_ref().unwrap_or(id).split('/')),
        };
        let Invocation { require, retry, timeout_ms, for_each, .. } = plan.invocation(graph, task);
        object! {
            "source" => source,
            "bindingId" =>? leaf.binding_id.as_ref(),
            "hasRequire" => require.is_some(),
            "isConditional" => leaf.is_conditional,
            "isManaged" => retry.is_some() || timeout_ms.is_some() || for_each.is_some(),
        }
    };
    program.leaves.iter().zip(&program.task_ids).zip(0..).map(describe).collect()
}

/// Behind `compiled.plan`. `advance` takes the last Graph's outputs, and gives the next Graph or
/// the result.
fn open_plan(number: i64, source: Value, input: Value) -> Result<Value> {
    let plan = cache::get(number, &source)?;
    let run = RefCell::new((LoopState::begin(plan.clone(), input, Text::default())?, None));
    // Only the generator calls this, and a generator cannot be re-entered.
    let advance = Function::new(move |[outputs]| {
        let (state, running) = &mut *run.borrow_mut();
        if let Some((graph, input)) = running.take() {
            state.record(Evaluation::over(plan.clone(), graph, input, outputs))?;
            state.transition()?;
        }
        if state.phase == Phase::Ready {
            state.check_due()?;
        }
        if state.phase != Phase::Running {
            return Ok(object! { "value" => state.output()? });
        }
        let (graph, input) = state.graph_to_run(Purpose::HandOut)?;
        *running = Some((graph, input.clone()));
        Ok(object! { "graph" => plan.graph_name(graph), "value" => input })
    });
    Ok(object! { "advance" => advance })
}

/// Runs the whole Agent, or only `graph`.
async fn run(
    number: i64,
    source: Value,
    host: Value,
    options: Value,
    configured_concurrency: Value,
    is_watched: bool,
    is_traced: bool,
    observer: Observer,
    input: Value,
    graph: Option<usize>,
    bindings: Value,
    lends_to: Value,
) -> Result<Value> {
    let run = AgentRun {
        plan: cache::get(number, &source)?,
        dispatch: &HostDispatch { host, is_watched, is_observed: observer.is_present(), is_traced },
        options: &RunOptions::read(options, configured_concurrency)?,
        lends_to: lends_to.items()?,
    };
    match graph {
        Some(graph) => Box::pin(run.run_one_graph(graph, input, &bindings, &observer)).await,
        None => run.run(input, &bindings, &observer).await,
    }
}
