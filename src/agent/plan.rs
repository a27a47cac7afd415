//! A compiled definition. It holds no run state and no host value.

use std::cell::OnceCell;
use std::rc::Rc;

use indexmap::IndexMap;

use super::diagnostic::Pointer;
use super::expression::{Condition, Expression, Root};
use crate::checkpoint::Json;
use crate::error::Result;
use crate::runtime::graph::Retry;
use crate::runtime::schedule::TaskId;
use crate::value::schema::Schema;
use crate::value::{Text, Value};

pub struct Plan {
    /// Our copy of the definition.
    pub source: Value,
    pub id: Text,
    pub config: Value,
    pub graphs: IndexMap<Text, Graph>,
    /// Each Graph as an entry, in the order of `graphs`.
    pub programs: Vec<Program>,
    pub outer_loop: Option<OuterLoop>,
    pub digest: OnceCell<Text>,
}

impl Plan {
    /// The digest of the whole definition.
    pub fn digest(&self) -> Result<&Text> {
        if let Some(digest) = self.digest.get() {
            return Ok(digest);
        }
        let digest = Json::capture(&self.source)?.digest();
        Ok(self.digest.get_or_init(|| digest))
    }

    pub fn graph_name(&self, graph: usize) -> &Text {
        self.graphs.get_index(graph).expect("a Graph of this plan").0
    }

    pub fn invocation(&self, graph: usize, task: TaskId) -> &Invocation {
        let program = &self.programs[graph];
        let place = program.leaves[task as usize].place;
        match &self.node(&program.frames[place.frame], place.site).action {
            Action::Invoke(invocation) => invocation,
            Action::Call { .. } => unreachable!("a leaf is not a call"),
        }
    }

    /// The most Graphs that a run may start.
    pub fn max_iterations(&self) -> u64 {
        self.outer_loop.as_ref().map_or(1, |outer| outer.max_iterations)
    }

    pub fn node(&self, frame: &Frame, site: usize) -> &Node {
        &self.graphs[frame.layout.graph].nodes[frame.layout.sites[site].node]
    }
}

/// A Graph as it was declared.
pub struct Graph {
    /// In canonical order, in which a node follows all that it depends on.
    pub nodes: Vec<Node>,
    pub output: Option<Expression>,
    pub loops: Vec<LocalLoop>,
    /// The condition from `@input` to `@output`.
    pub input_gate: Option<Condition>,
    pub at: Pointer,
}

pub struct Node {
    pub id: Text,
    pub action: Action,
    /// Positions in the Graph, in the order of `dependsOn`.
    pub dependencies: Vec<usize>,
    /// Whether one dependency that ran is enough, rather than all.
    pub joins_any: bool,
    pub input: Expression,
    pub gates: Vec<Gate>,
    /// The condition from this node to `@output`.
    pub output_gate: Option<Condition>,
    /// Whether a gate of its own, or one upstream, can skip it.
    pub is_skippable: bool,
    pub at: Pointer,
}

impl Node {
    pub fn reads_input(&self) -> bool {
        let for_each = match &self.action {
            Action::Invoke(invocation) => invocation.for_each.as_ref(),
            Action::Call { .. } => None,
        };
        let mut expressions = for_each.map(|it| &it.items).into_iter().chain([&self.input]);
        expressions.any(|it| it.roots().contains(&Root::Input))
    }
}

pub enum Action {
    Invoke(Box<Invocation>),
    Call { graph: usize },
}

/// How a leaf calls its Worker.
pub struct Invocation {
    pub node_type: Text,
    pub require: Option<Requirement>,
    pub retry: Option<Retry>,
    /// For each attempt.
    pub timeout_ms: Option<u64>,
    pub for_each: Option<ForEach>,
    /// Whether a resume may run it again when its outcome is unknown.
    pub is_idempotent: bool,
    /// Present for an agent node, whose input is its evaluated settings and whose `node_type` is
    /// that of its model calls.
    pub agent: Option<Rc<AgentNode>>,
}

pub struct AgentNode {
    pub tools: Vec<Tool>,
    pub at: Pointer,
}

#[derive(Clone)]
pub enum Tool {
    Registered(Text),
    /// Without a `name`, all of the server's.
    Mcp {
        server: Text,
        name: Option<Text>,
    },
    Graph {
        graph: usize,
        name: Text,
        description: Text,
        input_schema: Value,
        compiled_schema: Schema,
    },
}

impl Invocation {
    /// The Graphs that it uses as tools.
    pub fn tool_graphs(&self) -> impl Iterator<Item = usize> {
        self.agent.iter().flat_map(|it| &it.tools).filter_map(|tool| match tool {
            Tool::Graph { graph, .. } => Some(*graph),
            _ => None,
        })
    }

    /// The types of Node that it is sure to call, besides its own.
    pub fn further_node_types(&self) -> impl Iterator<Item = &'static str> {
        self.agent.iter().flat_map(|it| &it.tools).filter_map(|tool| match tool {
            Tool::Registered(_) => Some("INTERACTION.ACT.TOOL"),
            Tool::Mcp { .. } => Some("INTERACTION.ACT.MCP"),
            Tool::Graph { .. } => None,
        })
    }
}

pub struct ForEach {
    pub items: Expression,
    pub concurrency: usize,
    pub at: Pointer,
}

pub struct Requirement {
    pub path: Vec<Text>,
    pub equals: Value,
    pub at: Pointer,
}

/// A condition on a connection into a node.
pub struct Gate {
    /// A position in the node's `dependencies`, or `None` for `@input`.
    pub from: Option<usize>,
    pub condition: Condition,
}

pub struct LocalLoop {
    /// The nodes of the range, ascending: the first is its entry and the last its end.
    pub members: Vec<usize>,
    pub rounds: u64,
    pub until: Option<Condition>,
    pub at: Pointer,
}

pub struct OuterLoop {
    pub entry: usize,
    pub max_iterations: u64,
    pub state: Expression,
    pub condition: Option<Condition>,
    pub steps: IndexMap<Text, Step>,
    pub output: Option<Expression>,
}

pub struct Step {
    pub graph: usize,
    pub input: Expression,
    pub assign: Vec<(Text, Expression)>,
    pub transitions: Vec<(Condition, Target)>,
    pub default: Target,
    pub at: Pointer,
}

pub enum Target {
    Next(usize),
    End(Text),
}

/// A Graph with its local loops unrolled.
pub struct Layout {
    pub graph: usize,
    /// The first sites are the Graph's nodes themselves, in their last round.
    pub sites: Vec<Site>,
    /// For each node that is a call, the layout of its Graph.
    pub children: Vec<Option<Rc<Layout>>>,
    pub leaf_count: usize,
    /// Whether the Graph's projection may read the Graph's input.
    pub projects_input: bool,
}

/// One node in one round of each loop that it is in.
#[derive(Clone, Default)]
pub struct Site {
    pub node: usize,
    /// Sites, in the order of `dependsOn`.
    pub dependencies: Vec<usize>,
    /// Innermost first.
    pub rounds: Vec<Round>,
    /// What else it waits for because of loops.
    pub waits: Vec<Wait>,
    /// Where its leaves start among those of the layout.
    pub first_leaf: usize,
}

#[derive(Clone, Copy)]
pub struct Round {
    pub local_loop: usize,
    pub number: u64,
}

#[derive(Clone, Copy)]
pub enum Wait {
    /// For the end of the round before, or of a loop that the site is not in.
    End(usize),
    /// For itself in the round before, whose value it takes if `until` held at that round's `end`.
    Previous { site: usize, end: usize, local_loop: usize },
}

/// An entry Graph with its calls expanded: one flat list of tasks.
#[derive(Default)]
pub struct Program {
    /// The entry Graph, then one for each call.
    pub frames: Vec<Frame>,
    /// By task.
    pub leaves: Vec<Leaf>,
    pub task_ids: Vec<Text>,
    /// The task of each leaf in the order of expansion, in which a call's leaves are neighbours.
    pub tasks: Vec<TaskId>,
    /// What each task, and after them each join, waits for, in the order that hosts are shown.
    pub waits: Vec<Vec<u32>>,
    pub topology: Vec<u32>,
    pub has_agent_nodes: bool,
    /// The `graphHash` of its checkpoints, once one was made.
    pub hash: OnceCell<Text>,
}

/// One use of a Graph.
pub struct Frame {
    pub layout: Rc<Layout>,
    /// The call that it expands.
    pub caller: Option<Place>,
    /// For each site that is a call, its frame.
    pub callees: Vec<usize>,
    /// In the order of expansion.
    pub first_leaf: usize,
    /// Whether the call, or one around it, can be skipped.
    pub is_skippable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub frame: usize,
    pub site: usize,
}

pub struct Leaf {
    pub place: Place,
    /// Its id without rounds, if it is in a loop.
    pub binding_id: Option<Text>,
    /// Whether it may be skipped, or take the value of an earlier round.
    pub is_conditional: bool,
}

impl Program {
    /// The tasks that `task` waits for, with the joins resolved, each once.
    pub fn dependencies(&self, task: TaskId) -> Vec<TaskId> {
        let mut seen = rustc_hash::FxHashSet::default();
        let (mut found, mut pending) = (Vec::new(), vec![self.waits[task as usize].iter()]);
        while let Some(list) = pending.last_mut() {
            match list.next() {
                None => drop(pending.pop()),
                Some(vertex) if !seen.insert(vertex) => {}
                Some(&task) if (task as usize) < self.leaves.len() => found.push(task),
                Some(&join) => pending.push(self.waits[join as usize].iter()),
            }
        }
        found
    }

    /// The id of the task at a place, or of the first within it if that is a call.
    pub fn task_at(&self, place: Place) -> TaskId {
        let frame = &self.frames[place.frame];
        let leaf = frame.first_leaf + frame.layout.sites[place.site].first_leaf;
        self.tasks[leaf]
    }

    /// The place itself, then each call around it.
    pub fn enclosing(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(place), |place| self.frames[place.frame].caller)
    }
}
