//! What a drawing of an Agent shows: the `Outline` of `js/cli/report/outline.ts`.

use super::expression::Condition;
use super::plan::{Action, Graph, LocalLoop, Node, OuterLoop, Plan, Step, Target, Tool};
use crate::value::{Text, Value};

/// The Graphs as declared, with names resolved to positions and conditions written as formulas.
pub fn outline(plan: &Plan) -> Value {
    object! {
        "graphs" => Value::from_iter(plan.graphs.iter().map(|(name, it)| graph(name, it))),
        "loop" =>? plan.outer_loop.as_ref().map(outer_loop),
    }
}

fn graph(name: &Text, graph: &Graph) -> Value {
    let mut connections = Vec::new();
    for (position, node) in graph.nodes.iter().enumerate() {
        let gate = |from| node.gates.iter().find(|it| it.from == from).map(|it| &it.condition);
        connections.extend(gate(None).map(|when| connection("@input", position, Some(when))));
        for (index, &from) in node.dependencies.iter().enumerate() {
            connections.push(connection(from, position, gate(Some(index))));
        }
        let to_output = |when| connection(position, "@output", Some(when));
        connections.extend(node.output_gate.as_ref().map(to_output));
    }
    connections
        .extend(graph.input_gate.as_ref().map(|it| connection("@input", "@output", Some(it))));
    object! {
        "name" => name,
        "nodes" => Value::from_iter(graph.nodes.iter().map(node)),
        "connections" => connections,
        "loops" => Value::from_iter(graph.loops.iter().map(local_loop)),
    }
}

fn connection(from: impl Into<Value>, to: impl Into<Value>, when: Option<&Condition>) -> Value {
    object! { "from" => from, "to" => to, "when" =>? when.map(formula) }
}

fn node(node: &Node) -> Value {
    let (invocation, called) = match &node.action {
        Action::Invoke(invocation) => (Some(invocation), None),
        Action::Call { graph } => (None, Some(*graph)),
    };
    object! {
        "id" => &node.id,
        "type" =>? invocation.map(|it| &it.node_type),
        "graph" =>? called,
        "tools" =>? invocation.and_then(|it| it.agent.as_ref()).map(|it| Value::from_iter(it.tools.iter().map(tool))),
        "joinsAny" => node.joins_any,
        "hasForEach" => invocation.is_some_and(|it| it.for_each.is_some()),
        "maxAttempts" =>? invocation.and_then(|it| it.retry.as_ref()).map(|it| it.max_attempts),
    }
}

fn tool(tool: &Tool) -> Value {
    match tool {
        Tool::Registered(name) => object! { "name" => name },
        Tool::Mcp { server, name } => {
            object! { "name" => format!("{server}/{}", name.as_deref().unwrap_or("*")) }
        }
        Tool::Graph { name, graph, .. } => object! { "name" => name, "graph" => *graph },
    }
}

fn local_loop(local_loop: &LocalLoop) -> Value {
    object! {
        "members" => Value::from_iter(local_loop.members.iter().copied()),
        "rounds" => local_loop.rounds,
        "until" =>? local_loop.until.as_ref().map(formula),
    }
}

fn outer_loop(outer_loop: &OuterLoop) -> Value {
    object! {
        "entry" => outer_loop.entry,
        "maxIterations" => outer_loop.max_iterations,
        "while" =>? outer_loop.condition.as_ref().map(formula),
        "steps" => Value::from_iter(outer_loop.steps.iter().map(|(name, it)| step(name, it))),
    }
}

fn step(name: &Text, step: &Step) -> Value {
    let conditional = step.transitions.iter().map(|(when, target)| (Some(when), target));
    let transitions = conditional.chain([(None, &step.default)]).map(|(when, target)| {
        let to = match target {
            Target::Next(step) => Value::from(*step),
            Target::End(reason) => reason.into(),
        };
        object! { "to" => to, "when" =>? when.map(formula) }
    });
    object! { "name" => name, "graph" => step.graph, "transitions" => Value::from_iter(transitions) }
}

fn formula(condition: &Condition) -> Text {
    condition.when.to_string().into()
}
