//! Follows each use of a value back to the leaves whose output it may be: through expressions,
//! calls of Graphs and the Loop's state.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::usage::{Kind, Segment, Use, deals_with, keys, tells_of_failure};
use crate::agent::expression::{Expression, Operation, Operator, Reference, Root};
use crate::agent::plan::{Action, Graph, Invocation, Node, Plan};
use crate::value::Text;

/// A state that is assigned a part of itself can be followed for ever. Nearer uses come first, and
/// what is not reached within this much work counts as not dealt with.
const MAX_WORK: usize = 4_000_000;

pub struct Trace<'a> {
    plan: &'a Plan,
    /// The first ones are the steps', in their order.
    scopes: Vec<Scope<'a>>,
    callees: HashMap<(usize, usize), usize>,
    queue: VecDeque<(Origin<'a>, Use<'a>)>,
    seen: HashSet<(Slot, Use<'a>)>,
    handled: HashSet<Slot>,
    work: usize,
}

pub struct Leaf<'a> {
    pub step: usize,
    /// The ids of the calls around it, and its own.
    pub path: String,
    pub node: &'a Node,
    pub invocation: &'a Invocation,
    slot: Slot,
}

/// One use of a Graph. The rounds of a local loop share it.
struct Scope<'a> {
    graph: &'a Graph,
    step: usize,
    prefix: String,
    /// A scope, and a node in it.
    caller: Option<(usize, usize)>,
}

/// What a reference can begin at. The first number is a scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    Node(usize, usize),
    Input(usize),
    Output(usize),
    /// The output of whichever step was the last.
    LastOutput,
    State,
}

enum Origin<'a> {
    Slot(Slot),
    Expression(&'a Expression, Rc<Roots<'a>>),
}

/// What the roots stand for in one expression.
#[derive(Clone, Default)]
struct Roots<'a> {
    scope: Option<usize>,
    /// Absent in a Graph's output, which can name any node.
    dependencies: Option<&'a [usize]>,
    result: Option<Slot>,
    /// The list that `item` is from.
    items: Option<(&'a Expression, Rc<Self>)>,
}

impl<'a> Trace<'a> {
    /// `is_called` takes a step and the path of a leaf.
    pub fn of(plan: &'a Plan, is_called: &dyn Fn(usize, &str) -> bool) -> Self {
        let (scopes, callees, queue, seen, handled) = Default::default();
        let mut trace = Self { plan, scopes, callees, queue, seen, handled, work: 0 };
        trace.open_scopes();
        let mut active_steps = HashSet::default();
        for leaf in trace.leaves().filter(|it| is_called(it.step, &it.path)).collect::<Vec<_>>() {
            active_steps.insert(leaf.step);
            trace.start_leaf(&leaf);
        }
        for scope in 0..trace.scopes.len() {
            if active_steps.contains(&trace.scopes[scope].step) {
                trace.start_graph(scope);
            }
        }
        trace.start_loop(&active_steps);
        while let Some((origin, used)) = trace.queue.pop_front() {
            match origin {
                Origin::Slot(slot) => trace.follow_slot(slot, used),
                Origin::Expression(it, roots) => trace.follow_expression(it, &roots, used),
            }
        }
        trace
    }

    pub fn leaves(&self) -> impl Iterator<Item = Leaf<'a>> {
        self.scopes.iter().enumerate().flat_map(|(number, scope)| {
            scope.graph.nodes.iter().enumerate().filter_map(move |(position, node)| {
                let Action::Invoke(invocation) = &node.action else { return None };
                let path = format!("{}{}", scope.prefix, node.id);
                let slot = Slot::Node(number, position);
                Some(Leaf { step: scope.step, path, node, invocation, slot })
            })
        })
    }

    pub fn is_handled(&self, leaf: &Leaf) -> bool {
        let required = leaf.invocation.require.as_ref().map(|it| keys(&it.path));
        self.handled.contains(&leaf.slot)
            || required.is_some_and(|path| deals_with(leaf.invocation, Kind::Read, &path))
    }

    fn open_scopes(&mut self) {
        let Plan { graphs, outer_loop, .. } = self.plan;
        let entries: Vec<_> = match outer_loop {
            Some(outer) => outer.steps.values().map(|step| &graphs[step.graph]).collect(),
            None => graphs.get("main").into_iter().collect(),
        };
        let root = |(step, graph)| Scope { graph, step, prefix: String::new(), caller: None };
        self.scopes.extend(entries.into_iter().enumerate().map(root));
        let (mut next, mut nodes) = (0, 0);
        while let Some(&Scope { graph, step, .. }) = self.scopes.get(next) {
            for (position, node) in graph.nodes.iter().enumerate() {
                let Action::Call { graph } = node.action else { continue };
                nodes += graphs[graph].nodes.len();
                if nodes < MAX_WORK / 8 {
                    let prefix = format!("{}{}/", self.scopes[next].prefix, node.id);
                    let caller = Some((next, position));
                    self.callees.insert((next, position), self.scopes.len());
                    self.scopes.push(Scope { graph: &graphs[graph], step, prefix, caller });
                }
            }
            next += 1;
        }
    }

    fn start_leaf(&mut self, leaf: &Leaf<'a>) {
        let Slot::Node(scope, _) = leaf.slot else { return };
        let mut roots = Roots::of_node(scope, leaf.node);
        if let Some(for_each) = &leaf.invocation.for_each {
            self.evaluate(&for_each.items, &roots);
            roots = roots.over(&for_each.items);
        }
        self.evaluate(&leaf.node.input, &roots);
        self.push(&leaf.node.input, &roots, Use::whole(Kind::Given));
    }

    fn start_graph(&mut self, scope: usize) {
        let graph = self.scopes[scope].graph;
        let on = |result| Roots::new(Some(scope), Some(result));
        for (position, node) in graph.nodes.iter().enumerate() {
            if matches!(node.action, Action::Call { .. }) {
                self.evaluate(&node.input, &Roots::of_node(scope, node));
            }
            for gate in &node.gates {
                let from = gate.from.map(|it| Slot::Node(scope, node.dependencies[it]));
                self.evaluate(&gate.condition.when, &on(from.unwrap_or(Slot::Input(scope))));
            }
            if let Some(gate) = &node.output_gate {
                self.evaluate(&gate.when, &on(Slot::Node(scope, position)));
            }
        }
        for local in &graph.loops {
            if let (Some(until), Some(&end)) = (&local.until, local.members.last()) {
                self.evaluate(&until.when, &on(Slot::Node(scope, end)));
            }
        }
        for expression in graph.input_gate.iter().map(|it| &it.when).chain(&graph.output) {
            self.evaluate(expression, &on(Slot::Input(scope)));
        }
    }

    fn start_loop(&mut self, active_steps: &HashSet<usize>) {
        let Some(outer) = &self.plan.outer_loop else { return };
        for expression in outer.condition.iter().map(|it| &it.when).chain(&outer.output) {
            self.evaluate(expression, &Roots::new(None, Some(Slot::LastOutput)));
        }
        for (number, step) in outer.steps.values().enumerate() {
            if active_steps.contains(&number) {
                let roots = Roots::new(None, Some(Slot::Output(number)));
                let assigned = step.assign.iter().map(|(_, it)| it);
                let conditions = step.transitions.iter().map(|(it, _)| &it.when);
                assigned
                    .chain(conditions)
                    .chain([&step.input])
                    .for_each(|it| self.evaluate(it, &roots));
            }
        }
    }

    fn follow_slot(&mut self, slot: Slot, used: Use<'a>) {
        if !self.seen.insert((slot, used.clone())) {
            return;
        }
        let steps = self.plan.outer_loop.iter().flat_map(|it| it.steps.values()).enumerate();
        match slot {
            Slot::Node(scope, position) => match &self.scopes[scope].graph.nodes[position].action {
                Action::Invoke(invocation) => {
                    let each =
                        if invocation.for_each.is_some() { used.element() } else { Some(used) };
                    if each.is_some_and(|it| deals_with(invocation, it.kind, &it.path)) {
                        self.handled.insert(slot);
                    }
                }
                Action::Call { .. } => {
                    if let Some(&callee) = self.callees.get(&(scope, position)) {
                        self.enqueue(Origin::Slot(Slot::Output(callee)), used);
                    }
                }
            },
            Slot::Input(scope) => {
                if let Some((outer, position)) = self.scopes[scope].caller {
                    let call = &self.scopes[outer].graph.nodes[position];
                    self.push(&call.input, &Roots::of_node(outer, call), used);
                } else if let Some(outer) = &self.plan.outer_loop {
                    self.push(&outer.steps[scope].input, &Rc::default(), used);
                }
            }
            Slot::Output(scope) => {
                let graph = self.scopes[scope].graph;
                if let Some(output) = &graph.output {
                    return self.push(output, &Roots::new(Some(scope), None), used);
                }
                for (position, node) in graph.nodes.iter().enumerate() {
                    if let Some(used) = used.member(&node.id) {
                        self.enqueue(Origin::Slot(Slot::Node(scope, position)), used);
                    }
                }
            }
            Slot::LastOutput => {
                steps
                    .for_each(|(it, _)| self.enqueue(Origin::Slot(Slot::Output(it)), used.clone()));
            }
            Slot::State => {
                for (number, step) in steps {
                    self.push_members(
                        &step.assign,
                        &Roots::new(None, Some(Slot::Output(number))),
                        &used,
                    );
                }
            }
        }
    }

    fn follow_expression(
        &mut self,
        expression: &'a Expression,
        roots: &Rc<Roots<'a>>,
        used: Use<'a>,
    ) {
        let is_scan = used.kind == Kind::Evaluated;
        match expression {
            Expression::Constant(_) => {}
            Expression::Object(fields) => self.push_members(fields, roots, &used),
            Expression::Array(items) => {
                self.work += items.len();
                for (index, item) in items.iter().enumerate() {
                    if let Some(used) = used.at_index(index) {
                        self.push(item, roots, used);
                    }
                }
            }
            Expression::Reference(reference) => self.follow_reference(reference, roots, used),
            Expression::Map(map) | Expression::Filter(map) if is_scan => {
                self.evaluate(&map.items, roots);
                self.evaluate(&map.value, &roots.over(&map.items));
            }
            Expression::Map(map) => {
                if let Some(used) = used.element() {
                    self.push(&map.value, &roots.over(&map.items), used);
                }
            }
            Expression::Filter(map) => {
                if let Some(used) = used.element() {
                    self.push(&map.items, roots, used.within([Segment::AnyElement]));
                }
            }
            Expression::Operation(operation) if is_scan => {
                operation.arguments.iter().for_each(|it| self.evaluate(it, roots));
            }
            Expression::Operation(operation) => self.follow_operation(operation, roots, used),
        }
    }

    fn follow_reference(
        &mut self,
        reference: &'a Reference,
        roots: &Rc<Roots<'a>>,
        mut used: Use<'a>,
    ) {
        if let Some(default) = &reference.default {
            self.push(default, roots, used.clone());
        }
        if used.kind == Kind::Evaluated {
            if !reference.path.iter().any(|key| tells_of_failure(key)) {
                return;
            }
            used.kind = Kind::Read;
        }
        let used = used.within(keys(&reference.path));
        let slot = match reference.root {
            Root::Input => roots.scope.map(Slot::Input),
            Root::Node(number) => {
                let position = roots.dependencies.map_or(number, |it| it[number]);
                roots.scope.map(|scope| Slot::Node(scope, position))
            }
            Root::State => Some(Slot::State),
            Root::Result => roots.result,
            Root::Item => {
                let Some((items, outer)) = &roots.items else { return };
                return self.push(items, outer, used.within([Segment::AnyElement]));
            }
            Root::Config | Root::Termination | Root::Index => None,
        };
        if let Some(slot) = slot {
            self.enqueue(Origin::Slot(slot), used);
        }
    }

    fn follow_operation(&mut self, operation: &'a Operation, roots: &Rc<Roots<'a>>, used: Use<'a>) {
        let arguments = &operation.arguments[..];
        let (sources, used) = match operation.operator {
            Operator::If => (&arguments[1..], used),
            Operator::First | Operator::At => (&arguments[..1], used.within([Segment::AnyElement])),
            Operator::Edit(_) if operation.name == "merge" => (arguments, used),
            Operator::Edit(_) => {
                let Some(element) = used.element() else { return };
                let lists = if operation.name == "append" {
                    self.push(&arguments[1], roots, element.clone());
                    &arguments[..1]
                } else {
                    arguments
                };
                (lists, element.within([Segment::AnyElement]))
            }
            // A failure that was written into a text is in all of that text.
            Operator::Join | Operator::StringifyJson | Operator::ParseJson
                if used.path.is_empty() =>
            {
                (arguments, used)
            }
            _ => return,
        };
        sources.iter().for_each(|source| self.push(source, roots, used.clone()));
    }

    fn evaluate(&mut self, expression: &'a Expression, roots: &Rc<Roots<'a>>) {
        self.push(expression, roots, Use::whole(Kind::Evaluated));
    }

    fn push_members(
        &mut self,
        fields: &'a [(Text, Expression)],
        roots: &Rc<Roots<'a>>,
        used: &Use<'a>,
    ) {
        self.work += fields.len();
        for (key, field) in fields {
            if let Some(used) = used.member(key) {
                self.push(field, roots, used);
            }
        }
    }

    fn push(&mut self, expression: &'a Expression, roots: &Rc<Roots<'a>>, used: Use<'a>) {
        if !matches!(expression, Expression::Constant(_)) {
            self.enqueue(Origin::Expression(expression, roots.clone()), used);
        }
    }

    fn enqueue(&mut self, origin: Origin<'a>, used: Use<'a>) {
        self.work += 1 + used.path.len();
        if self.work < MAX_WORK {
            self.queue.push_back((origin, used));
        } else {
            self.queue.clear();
        }
    }
}

impl<'a> Roots<'a> {
    fn new(scope: Option<usize>, result: Option<Slot>) -> Rc<Self> {
        Rc::new(Self { scope, result, ..Self::default() })
    }

    fn of_node(scope: usize, node: &'a Node) -> Rc<Self> {
        Rc::new(Self {
            scope: Some(scope),
            dependencies: Some(&node.dependencies),
            ..Self::default()
        })
    }

    fn over(self: &Rc<Self>, items: &'a Expression) -> Rc<Self> {
        Rc::new(Self { items: Some((items, self.clone())), ..Self::clone(self) })
    }
}
