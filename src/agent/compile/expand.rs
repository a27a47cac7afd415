//! Replacing each call by the leaves of its Graph, to get one flat list of tasks.
//!
//! A dependent of a call waits for all of the call's leaves, and each leaf for all that the call
//! does. Joins stand for such sets, so that the result grows with the definition and not with the
//! product of two calls' sizes.

use std::fmt::Write;
use std::rc::Rc;

use indexmap::IndexMap;

use super::graph::{inverse, rearranged};
use crate::agent::diagnostic::Pointer;
use crate::agent::plan::{Action, Frame, Graph, Layout, Leaf, Place, Program, Site, Wait};
use crate::error::Result;
use crate::runtime::schedule::{Topology, encode_topology, topological_order};
use crate::value::Text;

pub fn expand(graphs: &IndexMap<Text, Graph>, entry: Rc<Layout>) -> Result<Program> {
    let count = entry.leaf_count;
    let (tasks, waits) = ((0..count as u32).collect(), vec![Vec::new(); count]);
    let program = Program { tasks, waits, ..Program::default() };
    let mut expander = Expander { graphs, program };
    expander.add_frame(entry, None, &Inherited::default());
    let mut program = expander.program;
    if program.leaves.iter().any(|leaf| leaf.binding_id.is_some()) {
        check_loop_edges(graphs, &program)?;
        program = sorted(program)?;
    }
    let is_agent_node = |Leaf { place, .. }: &Leaf| {
        let layout = &program.frames[place.frame].layout;
        let action = &graphs[layout.graph].nodes[layout.sites[place.site].node].action;
        matches!(action, Action::Invoke(it) if it.agent.is_some())
    };
    program.has_agent_nodes = program.leaves.iter().any(is_agent_node);
    program.topology = encode_topology(count, &program.waits);
    Ok(program)
}

struct Expander<'a> {
    graphs: &'a IndexMap<Text, Graph>,
    program: Program,
}

/// What all the leaves of a site have in common.
#[derive(Default)]
struct Inherited {
    depth: usize,
    /// The ids of the calls and then of the node, joined by `/`.
    id: String,
    round_suffix: String,
    dependencies: Vec<u32>,
    /// Innermost first.
    loop_waits: Vec<LoopWait>,
    is_in_loop: bool,
    is_skippable: bool,
}

#[derive(Clone, Copy)]
enum LoopWait {
    Vertex(u32),
    /// The leaf this many places before the waiting one.
    Previous(usize),
}

impl Expander<'_> {
    /// Adds the leaves in the order of their `first_leaf`, so each one's number is known ahead.
    fn add_frame(&mut self, layout: Rc<Layout>, caller: Option<Place>, outer: &Inherited) -> usize {
        let (frame, first_leaf) = (self.program.frames.len(), self.program.leaves.len());
        let callees = vec![0; layout.sites.len()];
        let is_skippable = outer.is_skippable;
        self.program.frames.push(Frame {
            layout: layout.clone(),
            caller,
            callees,
            first_leaf,
            is_skippable,
        });

        let completions = self.completions(&layout, first_leaf, outer);
        let mut order: Vec<_> = (0..layout.sites.len()).collect();
        order.sort_unstable_by_key(|&site| layout.sites[site].first_leaf);
        for index in order {
            let (site, place) = (&layout.sites[index], Place { frame, site: index });
            let mut inherited = self.inherited(&layout, site, &completions, outer);
            let Some(child) = &layout.children[site.node] else {
                self.add_leaf(place, inherited);
                continue;
            };
            inherited.id.push('/');
            inherited.dependencies = Vec::from_iter(self.join(inherited.dependencies));
            self.program.frames[frame].callees[index] =
                self.add_frame(child.clone(), Some(place), &inherited);
        }
        frame
    }

    /// For each site, the vertex that its dependents wait for.
    fn completions(&mut self, layout: &Layout, first_leaf: usize, outer: &Inherited) -> Vec<u32> {
        let waits = &mut self.program.waits;
        let completion = |site: &Site| match layout.children[site.node] {
            None => (first_leaf + site.first_leaf) as u32,
            Some(_) => {
                waits.push(Vec::new());
                waits.len() as u32 - 1
            }
        };
        let completions: Vec<u32> = layout.sites.iter().map(completion).collect();
        for (site, &join) in layout.sites.iter().zip(&completions) {
            let Some(child) = &layout.children[site.node] else { continue };
            let join = &mut waits[join as usize];
            // A binder gets only the outputs that its task lists, so list all that it may need.
            let is_skippable =
                outer.is_skippable || self.graphs[layout.graph].nodes[site.node].is_skippable;
            if child.projects_input || is_skippable {
                join.extend(site.dependencies.iter().map(|&it| completions[it]));
            }
            add_final_leaves(child, first_leaf + site.first_leaf, join);
        }
        completions
    }

    fn inherited(
        &mut self,
        layout: &Layout,
        site: &Site,
        completions: &[u32],
        outer: &Inherited,
    ) -> Inherited {
        let graph = &self.graphs[layout.graph];
        let node = &graph.nodes[site.node];
        let mut round_suffix = String::new();
        for round in
            site.rounds.iter().filter(|it| it.number + 1 < graph.loops[it.local_loop].rounds)
        {
            let _ = write!(round_suffix, "#{}.{}.{}", outer.depth, round.local_loop, round.number);
        }
        let (mut loop_waits, mut ends) = (Vec::new(), Vec::new());
        for wait in &site.waits {
            match *wait {
                Wait::End(end) => ends.push(completions[end]),
                Wait::Previous { site: previous, .. } => {
                    loop_waits.extend(self.join(std::mem::take(&mut ends)).map(LoopWait::Vertex));
                    loop_waits.push(LoopWait::Previous(
                        site.first_leaf - layout.sites[previous].first_leaf,
                    ));
                }
            }
        }
        loop_waits.extend(self.join(ends).map(LoopWait::Vertex));
        loop_waits.extend(&outer.loop_waits);
        let own = site.dependencies.iter().map(|&it| completions[it]);
        Inherited {
            depth: outer.depth + 1,
            id: format!("{}{}", outer.id, node.id),
            round_suffix: round_suffix + &outer.round_suffix,
            dependencies: outer.dependencies.iter().copied().chain(own).collect(),
            loop_waits,
            is_in_loop: outer.is_in_loop || !site.rounds.is_empty(),
            is_skippable: outer.is_skippable || node.is_skippable,
        }
    }

    fn add_leaf(&mut self, place: Place, inherited: Inherited) {
        let Inherited { id, round_suffix, mut dependencies, loop_waits, .. } = inherited;
        let task = self.program.leaves.len();
        dependencies.extend(loop_waits.iter().map(|wait| match *wait {
            LoopWait::Vertex(vertex) => vertex,
            LoopWait::Previous(distance) => (task - distance) as u32,
        }));
        let may_repeat = loop_waits.iter().any(|wait| matches!(wait, LoopWait::Previous(_)));
        self.program.waits[task] = dependencies;
        self.program.leaves.push(Leaf {
            place,
            binding_id: inherited.is_in_loop.then(|| id.as_str().into()),
            is_conditional: inherited.is_skippable || may_repeat,
        });
        self.program.task_ids.push((id + &round_suffix).into());
    }

    /// One vertex that stands for all of `vertices`, if there are any.
    fn join(&mut self, vertices: Vec<u32>) -> Option<u32> {
        if vertices.len() <= 1 {
            return vertices.first().copied();
        }
        self.program.waits.push(vertices);
        Some(self.program.waits.len() as u32 - 1)
    }
}

/// Adds the leaves of a layout that begins at `first_leaf`, without the earlier rounds of its loops.
/// The last round waits for those, and nothing outside reads them.
fn add_final_leaves(layout: &Layout, first_leaf: usize, leaves: &mut Vec<u32>) {
    for (site, child) in layout.sites.iter().zip(&layout.children) {
        match child {
            Some(child) => add_final_leaves(child, first_leaf + site.first_leaf, leaves),
            None => leaves.push((first_leaf + site.first_leaf) as u32),
        }
    }
}

fn check_loop_edges(graphs: &IndexMap<Text, Graph>, program: &Program) -> Result<()> {
    let mut edges = rustc_hash::FxHashMap::<(usize, usize), usize>::default();
    for (leaf, task) in program.leaves.iter().zip(0..).filter(|(leaf, _)| leaf.binding_id.is_some())
    {
        let count = program.dependencies(task).len();
        for place in program.enclosing(leaf.place) {
            let layout = &program.frames[place.frame].layout;
            for round in &layout.sites[place.site].rounds {
                let total = edges.entry((place.frame, round.local_loop)).or_default();
                *total += count;
                graphs[layout.graph].loops[round.local_loop].check_edges(*total)?;
            }
        }
    }
    Ok(())
}

/// Unrolling leaves tasks ahead of what they wait for. This puts them in canonical order again.
fn sorted(program: Program) -> Result<Program> {
    let Program { frames, leaves, task_ids, mut waits, .. } = program;
    let order = topological_order(Topology::decode(&encode_topology(leaves.len(), &waits)));
    if order.len() < leaves.len() {
        return Err(
            Pointer::to(&["graphs"]).invalid("loop ranges introduce conflicting execution order")
        );
    }
    let tasks = inverse(&order);
    for vertex in waits.iter_mut().flatten() {
        *vertex = tasks.get(*vertex as usize).copied().unwrap_or(*vertex);
    }
    let joins = waits.split_off(leaves.len());
    Ok(Program {
        frames,
        leaves: rearranged(leaves, &order),
        task_ids: rearranged(task_ids, &order),
        tasks,
        waits: rearranged(waits, &order).into_iter().chain(joins).collect(),
        ..Program::default()
    })
}
