//! Sizing up an entry Graph before it is expanded, so that the limits hold before the work is done.

use std::rc::Rc;

use indexmap::IndexMap;

use super::local_loops::Unroller;
use crate::agent::diagnostic::{Code, Pointer};
use crate::agent::expression::Root;
use crate::agent::plan::{Action, Graph, Layout, Round, Site};
use crate::error::Result;
use crate::value::Text;

/// The entry Graph and the calls nested in it.
const MAX_LEVELS: usize = 32;
/// Over all Graphs, each expanded as its own entry.
const MAX_LEAVES: u64 = 20_000;

pub struct Planner<'a> {
    graphs: &'a IndexMap<Text, Graph>,
    /// The Graphs being laid out, from the entry on.
    path: Vec<usize>,
    leaves: u64,
}

impl<'a> Planner<'a> {
    pub fn new(graphs: &'a IndexMap<Text, Graph>) -> Self {
        Self { graphs, path: Vec::new(), leaves: 0 }
    }

    pub fn lay_out(&mut self, index: usize) -> Result<Rc<Layout>> {
        let graphs = self.graphs;
        let graph = &graphs[index];
        if self.path.contains(&index) || self.path.len() == MAX_LEVELS {
            return Err(graph
                .at
                .error(Code::CyclicGraph, "recursive or excessively nested subgraph"));
        }
        self.path.push(index);
        let mut children = Vec::new();
        for node in &graph.nodes {
            children.push(match &node.action {
                Action::Call { graph } => Some(self.lay_out(*graph)?),
                Action::Invoke(invocation) => {
                    // They are not expanded here, but may no more lead back than a call may.
                    invocation.tool_graphs().try_for_each(|it| self.lay_out(it).map(drop))?;
                    self.count(1, &graphs[self.path[0]].at).map(|()| None)?
                }
            });
        }
        self.path.pop();

        let size = |site: &Site| children[site.node].as_ref().map_or(1, |child| child.leaf_count);
        let mut unroller = Unroller::new(graph);
        let loops = Unroller::inner_first(graph);
        for &index in &loops {
            let round: usize =
                unroller.members(index).iter().map(|&it| size(&unroller.sites[it])).sum();
            let local_loop = &graph.loops[index];
            self.count((local_loop.rounds - 1).saturating_mul(round as u64), &local_loop.at)?;
            // A lower bound of what `expand` will count, so that no huge range is even copied.
            let edges: usize = unroller
                .members(index)
                .iter()
                .map(|&it| unroller.sites[it].dependencies.len())
                .sum();
            local_loop.check_edges(edges * local_loop.rounds as usize)?;
            unroller.unroll(index);
        }
        let mut sites = unroller.sites;
        let mut leaf_count = 0;
        for site in declaration_order(&sites, &loops) {
            sites[site].first_leaf = leaf_count;
            leaf_count += size(&sites[site]);
        }
        let projects_input = projects_input(graph, &children);
        Ok(Rc::new(Layout { graph: index, sites, children, leaf_count, projects_input }))
    }

    fn count(&mut self, leaves: u64, at: &Pointer) -> Result<()> {
        self.leaves = self.leaves.saturating_add(leaves);
        match self.leaves {
            0..=MAX_LEAVES => Ok(()),
            _ => Err(at.error(Code::LimitExceeded, "expanded node limit exceeded")),
        }
    }
}

/// For each loop in turn: the sites outside it, then its first round, its second, and so on.
fn declaration_order(sites: &[Site], loops: &[usize]) -> Vec<usize> {
    let turns = super::graph::inverse(&loops.iter().map(|&it| it as u32).collect::<Vec<_>>());
    let mut order: Vec<_> = (0..sites.len()).collect();
    order.sort_by_cached_key(|&site| {
        let rank = |round: &Round| (turns[round.local_loop], round.number);
        (sites[site].rounds.iter().rev().map(rank).collect::<Vec<_>>(), sites[site].node)
    });
    order
}

fn projects_input(graph: &Graph, children: &[Option<Rc<Layout>>]) -> bool {
    let read = match &graph.output {
        Some(output) => output.roots(),
        None => (0..graph.nodes.len()).map(Root::Node).collect(),
    };
    let leads_to_input = |root: &Root| match *root {
        Root::Node(node) => children[node]
            .as_ref()
            .is_some_and(|it| it.projects_input || graph.nodes[node].is_skippable),
        root => root == Root::Input,
    };
    graph.nodes.iter().any(|node| node.output_gate.is_some()) || read.iter().any(leads_to_input)
}
