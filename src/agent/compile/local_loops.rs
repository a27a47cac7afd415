//! A Graph's `loops`: finding each range, and unrolling its rounds.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;

use crate::agent::diagnostic::Code;
use crate::agent::expression::{Root, Visible};
use crate::agent::plan::{Graph, LocalLoop, Node, Round, Site, Wait};
use crate::agent::source::Part;
use crate::error::Result;
use crate::value::Text;

/// The most dependencies that the tasks of one local loop may list.
const MAX_EDGES: usize = 500_000;

impl LocalLoop {
    pub(super) fn check_edges(&self, count: usize) -> Result<()> {
        match count {
            0..=MAX_EDGES => Ok(()),
            _ => Err(self.at.error(Code::LimitExceeded, "expanded loop dependency limit exceeded")),
        }
    }
}

pub fn parse(list: &Part, nodes: &[Node], ids: &IndexSet<Text>) -> Result<Vec<LocalLoop>> {
    let mut loops: Vec<LocalLoop> = Vec::new();
    let mut add = |part: &Part| {
        part.only(&["entry", "end", "maxIterations", "until"])?;
        let (entry, end) = (part.field("entry").identifier()?, part.field("end").identifier()?);
        let ends = ids.get_index_of(&entry).zip(ids.get_index_of(&end));
        let members = ends.map(|(entry, end)| range(nodes, entry, end)).unwrap_or_default();
        let advice =
            "choose an existing dependency path from entry to end, or the same node for both";
        part.ensure(!members.is_empty(), advice)?;
        let is_apart = loops.iter().all(|other| can_coexist(&members, &other.members));
        part.ensure(is_apart, "loop ranges must be distinct and either nested or disjoint")?;
        let rounds = part.field("maxIterations").positive()?;
        let until =
            part.parse_optional("until", |it| Visible::roots(&[Root::Result]).condition(it))?;
        loops.push(LocalLoop { members, rounds, until, at: part.at.clone() });
        Ok(())
    };
    for part in list.items("loops must be an array")? {
        list.report.recover(add(&part))?;
    }
    Ok(loops)
}

/// The nodes on some path from `entry` to `end`, ascending.
fn range(nodes: &[Node], entry: usize, end: usize) -> Vec<usize> {
    let (mut upstream, mut pending) = (BTreeSet::new(), vec![end]);
    while let Some(node) = pending.pop() {
        if node >= entry && upstream.insert(node) {
            pending.extend(&nodes[node].dependencies);
        }
    }
    let mut members = Vec::new();
    for node in upstream {
        if node == entry
            || nodes[node].dependencies.iter().any(|it| members.binary_search(it).is_ok())
        {
            members.push(node);
        }
    }
    members
}

fn can_coexist(left: &[usize], right: &[usize]) -> bool {
    let (small, large) = if left.len() < right.len() { (left, right) } else { (right, left) };
    let is_shared = |node: &usize| large.binary_search(node).is_ok();
    // A range holds every path between its members, so its two ends decide whether it is inside.
    if is_shared(&small[0]) && is_shared(&small[small.len() - 1]) {
        return small.len() < large.len();
    }
    !small.iter().any(is_shared)
}

/// Turns a Graph's nodes into sites, one loop at a time.
pub struct Unroller<'a> {
    graph: &'a Graph,
    pub sites: Vec<Site>,
    sites_of_node: Vec<Vec<usize>>,
    dependents: Vec<Vec<usize>>,
}

impl<'a> Unroller<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut dependents = vec![Vec::new(); graph.nodes.len()];
        let mut sites = Vec::new();
        for (node, Node { dependencies, .. }) in graph.nodes.iter().enumerate() {
            dependencies.iter().for_each(|&it| dependents[it].push(node));
            sites.push(Site { node, dependencies: dependencies.clone(), ..Site::default() });
        }
        Self {
            graph,
            sites_of_node: (0..sites.len()).map(|it| vec![it]).collect(),
            sites,
            dependents,
        }
    }

    /// The Graph's loops in the order of unrolling: smaller ranges are the inner ones.
    pub fn inner_first(graph: &Graph) -> Vec<usize> {
        let mut order: Vec<_> = (0..graph.loops.len()).collect();
        order.sort_by_key(|&it| graph.loops[it].members.len());
        order
    }

    /// The sites that one round of the loop consists of.
    pub fn members(&self, local_loop: usize) -> Vec<usize> {
        let nodes = &self.graph.loops[local_loop].members;
        nodes.iter().flat_map(|&node| &self.sites_of_node[node]).copied().collect()
    }

    /// Adds the earlier rounds as copies. The present sites become the last round, so whatever
    /// refers to them from outside sees the final values.
    pub fn unroll(&mut self, local_loop: usize) {
        let LocalLoop { members: nodes, rounds, until, .. } = &self.graph.loops[local_loop];
        let members = self.members(local_loop);
        let ranks: HashMap<usize, usize> = members.iter().copied().zip(0..).collect();
        let (end, first_copy) = (nodes[nodes.len() - 1], self.sites.len());
        let in_round = |site: usize, round: u64| match ranks.get(&site) {
            Some(rank) if round + 1 < *rounds => first_copy + round as usize * members.len() + rank,
            _ => site,
        };
        for number in 0..*rounds {
            for &member in &members {
                let is_last = number + 1 == *rounds;
                let mut site = match is_last {
                    true => std::mem::take(&mut self.sites[member]),
                    false => self.sites[member].relocated(|site| in_round(site, number)),
                };
                site.rounds.push(Round { local_loop, number });
                if let Some(before) = number.checked_sub(1) {
                    let (previous, end) = (in_round(member, before), in_round(end, before));
                    site.waits.push(Wait::End(end));
                    site.waits.extend(until.as_ref().map(|_| Wait::Previous {
                        site: previous,
                        end,
                        local_loop,
                    }));
                }
                if is_last {
                    self.sites[member] = site;
                } else {
                    self.sites_of_node[site.node].push(self.sites.len());
                    self.sites.push(site);
                }
            }
        }
        let dependents = nodes.iter().flat_map(|&node| &self.dependents[node]);
        let outside: BTreeSet<_> =
            dependents.filter(|node| nodes.binary_search(node).is_err()).collect();
        for &site in outside.into_iter().flat_map(|&node| &self.sites_of_node[node]) {
            self.sites[site].waits.push(Wait::End(end));
        }
    }
}

impl Site {
    fn relocated(&self, moved: impl Fn(usize) -> usize) -> Self {
        let wait = |wait: &Wait| match *wait {
            Wait::End(end) => Wait::End(moved(end)),
            Wait::Previous { site, end, local_loop } => {
                Wait::Previous { site: moved(site), end: moved(end), local_loop }
            }
        };
        Self {
            dependencies: self.dependencies.iter().map(|&site| moved(site)).collect(),
            waits: self.waits.iter().map(wait).collect(),
            rounds: self.rounds.clone(),
            ..*self
        }
    }
}
