//! Working out one fact about a Graph run, through the calls, gates and loops that it rests on.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::outputs::Outputs;
use crate::agent::expression::{
    Condition, Element, Evaluator, Expression, Purpose, Root, Roots, array,
};
use crate::agent::plan::{Action, ForEach, Frame, Graph, Node, Place, Plan, Program, Site, Wait};
use crate::error::{Error, Result};
use crate::runtime::schedule::TaskId;
use crate::value::{Object, Text, Value};

/// How many goals may wait for one another on the stack.
const MAX_NESTED_GOALS: usize = 8;

/// Each goal is computed once in a run, which keeps the work along a chain of calls linear.
pub type Known = RefCell<FxHashMap<Goal, Value>>;

/// Something about a call, named by its frame, or about a leaf or a round.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Goal {
    Input(usize),
    IsSkipped(usize),
    Projection(usize),
    /// What a leaf with `forEach` goes through.
    Items(Place),
    Until {
        end: Place,
        local_loop: usize,
    },
}

pub struct Solver<'a> {
    plan: &'a Plan,
    graph: usize,
    program: &'a Program,
    input: &'a Value,
    known: &'a Known,
    outputs: &'a Outputs,
    depth: Cell<usize>,
    postponed: Cell<Option<Goal>>,
}

impl<'a> Solver<'a> {
    pub fn new(
        plan: &'a Plan,
        graph: usize,
        input: &'a Value,
        known: &'a Known,
        outputs: &'a Outputs,
    ) -> Self {
        let program = &plan.programs[graph];
        Self {
            plan,
            graph,
            program,
            input,
            known,
            outputs,
            depth: Cell::new(0),
            postponed: Cell::new(None),
        }
    }

    /// After a resume, one goal can lead through thousands of calls. So that the stack holds, the
    /// solver gives up at a small depth and names the goal at which it did. That goal is then
    /// solved first, and the attempt is made again.
    pub fn solve<T>(&self, attempt: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let mut first: Vec<Goal> = Vec::new();
        loop {
            let outcome = match first.last() {
                None => attempt(self).map(Some),
                Some(&goal) => self.goal(goal).map(|_| None),
            };
            match (outcome, self.postponed.take()) {
                (_, Some(goal)) => first.push(goal),
                (Ok(None), _) => drop(first.pop()),
                (Ok(Some(answer)), _) => return Ok(answer),
                (Err(error), _) => return Err(error),
            }
        }
    }

    pub fn goal(&self, goal: Goal) -> Result<Value> {
        if let Some(known) = self.known.borrow().get(&goal) {
            return Ok(known.clone());
        }
        if self.depth.get() == MAX_NESTED_GOALS {
            self.postponed.set(Some(goal));
            return Err(Error::new("postponed"));
        }
        self.depth.set(self.depth.get() + 1);
        let outcome = self.compute(goal);
        self.depth.set(self.depth.get() - 1);
        outcome.inspect(|value| drop(self.known.borrow_mut().insert(goal, value.clone())))
    }

    fn compute(&self, goal: Goal) -> Result<Value> {
        let caller = |frame| self.frame(frame).caller.expect("only calls have goals");
        match goal {
            Goal::Input(frame) => {
                self.at_node(caller(frame), &self.node(caller(frame)).input, Purpose::Keep, None)
            }
            Goal::Items(place) => {
                let task = self.program.tasks[self.first_leaf(place)];
                let Some(ForEach { items, at, .. }) =
                    &self.plan.invocation(self.graph, task).for_each
                else {
                    return Ok(array![]);
                };
                array(at, &self.at_node(place, items, Purpose::Keep, None)?).map(Value::Array)
            }
            Goal::IsSkipped(frame) => self.decides_to_skip(caller(frame)).map(Value::from),
            Goal::Projection(frame) => self.projection(frame, Purpose::Keep),
            Goal::Until { end, .. } if self.is_frame_skipped(end.frame)? => Ok(false.into()),
            Goal::Until { end, local_loop } => match &self.graph(end.frame).loops[local_loop].until
            {
                Some(until) if !self.is_skipped(end)? => {
                    self.test(until, end.frame, Some(end.site)).map(Value::from)
                }
                _ => Ok(false.into()),
            },
        }
    }

    /// The task of the same leaf in the round before, if a loop around it has stopped. The outermost
    /// such loop counts.
    pub fn repeated_task(&self, leaf: Place) -> Result<Option<TaskId>> {
        let places: Vec<_> = self.program.enclosing(leaf).collect();
        for &place in places.iter().rev() {
            for wait in self.site(place).waits.iter().rev() {
                if let Wait::Previous { site, end, local_loop } = *wait
                    && self
                        .goal(Goal::Until { end: Place { site: end, ..place }, local_loop })?
                        .is_truthy()
                {
                    let distance =
                        self.site(place).first_leaf - self.site(Place { site, ..place }).first_leaf;
                    return Ok(Some(self.program.tasks[self.first_leaf(leaf) - distance]));
                }
            }
        }
        Ok(None)
    }

    pub fn decides_to_skip(&self, place: Place) -> Result<bool> {
        if self.is_frame_skipped(place.frame)? {
            return Ok(true);
        }
        self.project_dependencies(place)?;
        let (node, dependencies) = (self.node(place), &self.site(place).dependencies);
        if node.joins_any {
            for position in 0..dependencies.len() {
                if self.reaches_join(place, position)? {
                    return Ok(!self.passes_gate(place, None)?);
                }
            }
            return Ok(true);
        }
        for &site in dependencies {
            if self.is_skipped(Place { site, ..place })? {
                return Ok(true);
            }
        }
        for gate in &node.gates {
            if !self.holds(&gate.condition, place.frame, gate.from.map(|it| dependencies[it]))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_frame_skipped(&self, frame: usize) -> Result<bool> {
        Ok(self.frame(frame).is_skippable && self.goal(Goal::IsSkipped(frame))?.is_truthy())
    }

    /// Whether a dependency of a node that joins any of them ran, and its connection is open.
    fn reaches_join(&self, join: Place, position: usize) -> Result<bool> {
        let site = self.site(join).dependencies[position];
        Ok(!self.is_skipped(Place { site, ..join })? && self.passes_gate(join, Some(position))?)
    }

    fn passes_gate(&self, place: Place, from: Option<usize>) -> Result<bool> {
        let gate = self.node(place).gates.iter().find(|gate| gate.from == from);
        let source = from.map(|position| self.site(place).dependencies[position]);
        gate.map_or(Ok(true), |gate| self.holds(&gate.condition, place.frame, source))
    }

    /// Whether a site that has finished was skipped, in a frame that was not.
    fn is_skipped(&self, place: Place) -> Result<bool> {
        Ok(self.node(place).is_skippable
            && match self.callee(place) {
                Some(frame) => self.goal(Goal::IsSkipped(frame))?.is_truthy(),
                None => !self.outputs.has(self.program, self.program.task_at(place))?,
            })
    }

    /// Evaluates an expression of a node. A broken call input or child output fails the first node
    /// behind it, whether it is read or not.
    pub fn at_node(
        &self,
        place: Place,
        expression: &Expression,
        purpose: Purpose,
        element: Element,
    ) -> Result<Value> {
        self.input(place.frame)?;
        self.project_dependencies(place)?;
        let roots = FrameRoots { solver: self, frame: place.frame, kind: Reader::Node(place) };
        Evaluator::new(&roots, &self.plan.config).value(expression, purpose, element)
    }

    /// Works out the value of each call that a node depends on, also if the node is then skipped.
    fn project_dependencies(&self, place: Place) -> Result<()> {
        for source in self.site(place).dependencies.iter().map(|&site| Place { site, ..place }) {
            if let Some(frame) = self.callee(source)
                && !self.is_skipped(source)?
            {
                self.goal(Goal::Projection(frame))?;
            }
        }
        Ok(())
    }

    pub fn projection(&self, frame: usize, purpose: Purpose) -> Result<Value> {
        let graph = self.graph(frame);
        if let Some(output) = &graph.output {
            let roots = FrameRoots { solver: self, frame, kind: Reader::Output };
            return Evaluator::new(&roots, &self.plan.config).evaluate(output, purpose);
        }
        let mut entries = Vec::with_capacity(graph.nodes.len());
        for (site, node) in graph.nodes.iter().enumerate() {
            let place = Place { frame, site };
            let value = match self.callee(place) {
                _ if !self.reaches_output(place)? => Value::Null,
                Some(child) if purpose == Purpose::HandOut => self.projection(child, purpose)?,
                _ => self.value(place, &[])?,
            };
            entries.push((node.id.clone(), value));
        }
        Ok(Object::from_distinct(entries).into())
    }

    fn reaches_output(&self, place: Place) -> Result<bool> {
        let gate = self.node(place).output_gate.as_ref();
        Ok(!self.is_skipped(place)?
            && gate.map_or(Ok(true), |it| self.holds(it, place.frame, Some(place.site)))?)
    }

    /// Tests the condition of a connection. A broken call input fails it, whether it is read or not.
    fn holds(&self, condition: &Condition, frame: usize, from: Option<usize>) -> Result<bool> {
        self.input(frame)?;
        self.test(condition, frame, from)
    }

    /// Tests a condition whose `result` is the value of the site `from`, or else the input. A broken
    /// child output there fails it, whether it is read or not.
    fn test(&self, condition: &Condition, frame: usize, from: Option<usize>) -> Result<bool> {
        if let Some(child) = from.and_then(|site| self.callee(Place { frame, site })) {
            self.goal(Goal::Projection(child))?;
        }
        let roots = FrameRoots { solver: self, frame, kind: Reader::Condition(from) };
        Evaluator::new(&roots, &self.plan.config).holds(condition)
    }

    fn input(&self, frame: usize) -> Result<Value> {
        if frame == 0 { Ok(self.input.clone()) } else { self.goal(Goal::Input(frame)) }
    }

    fn value(&self, place: Place, path: &[Text]) -> Result<Value> {
        match self.callee(place) {
            Some(frame) => self.goal(Goal::Projection(frame))?.own_path(path),
            None => self.outputs.read(self.program, self.program.task_at(place), path),
        }
    }

    fn callee(&self, place: Place) -> Option<usize> {
        let is_call = matches!(self.node(place).action, Action::Call { .. });
        is_call.then(|| self.frame(place.frame).callees[place.site])
    }

    fn first_leaf(&self, place: Place) -> usize {
        self.frame(place.frame).first_leaf + self.site(place).first_leaf
    }

    fn frame(&self, frame: usize) -> &'a Frame {
        &self.program.frames[frame]
    }

    fn graph(&self, frame: usize) -> &'a Graph {
        &self.plan.graphs[self.frame(frame).layout.graph]
    }

    fn site(&self, place: Place) -> &'a Site {
        &self.frame(place.frame).layout.sites[place.site]
    }

    pub fn node(&self, place: Place) -> &'a Node {
        self.plan.node(self.frame(place.frame), place.site)
    }
}

/// The roots of an expression within one frame.
struct FrameRoots<'a> {
    solver: &'a Solver<'a>,
    frame: usize,
    kind: Reader,
}

#[derive(Clone, Copy)]
enum Reader {
    Node(Place),
    Output,
    /// A condition, with the site that it leads from.
    Condition(Option<usize>),
}

impl Roots for FrameRoots<'_> {
    fn read(&self, root: Root, path: &[Text]) -> Result<Option<Value>> {
        let Self { solver, frame, kind } = *self;
        let site = match (root, kind) {
            (Root::Node(position), Reader::Node(place)) => {
                let node = solver.node(place);
                if node.joins_any && !solver.reaches_join(place, position)? {
                    return Ok(None);
                }
                Some(solver.site(place).dependencies[position])
            }
            (Root::Node(site), _) => Some(site),
            (Root::Result, Reader::Condition(from)) => from,
            _ => None,
        };
        let is_open = match (kind, site, &solver.graph(frame).input_gate) {
            (Reader::Output, Some(site), _) => solver.reaches_output(Place { frame, site })?,
            (Reader::Output, None, Some(gate)) => solver.holds(gate, frame, None)?,
            _ => true,
        };
        let read = || match site {
            Some(site) => solver.value(Place { frame, site }, path),
            None => solver.input(frame)?.own_path(path),
        };
        is_open.then(read).transpose()
    }
}
