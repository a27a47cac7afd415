//! The ready queue of one Graph run.
//!
//! There is one first-in-first-out queue and no barrier between levels. Tasks that become ready
//! together join it in the order of their declaration.

use std::collections::VecDeque;

use crate::error::{Error, Result};
use crate::value::Value;

pub type TaskId = u32;

/// Who waits for whom.
///
/// The first `tasks` vertices are tasks. The rest are *joins*, which finish as soon as all that
/// they wait for has. With one, "these n tasks wait for those m" takes n + m edges, not n x m.
pub struct Topology {
    tasks: u32,
    /// How many vertices each one waits for.
    waits: Vec<u32>,
    /// `dependents[starts[v]..starts[v + 1]]` wait for vertex `v`.
    starts: Vec<u32>,
    dependents: Vec<u32>,
}

impl Topology {
    /// `encoded` is the number of tasks, the number of vertices, and then for each vertex a count
    /// followed by that many vertices that it waits for. A join waits for at least one.
    pub fn decode(encoded: &[u32]) -> Self {
        let (tasks, vertices) = (encoded[0], encoded[1] as usize);
        let lists = || {
            let mut rest = &encoded[2..];
            (0..vertices as u32).map(move |vertex| {
                let list;
                (list, rest) = rest[1..].split_at(rest[0] as usize);
                (vertex, list)
            })
        };
        // A counting sort: each slot first holds where its vertex's dependents end.
        let mut starts = vec![0; vertices + 1];
        lists().flat_map(|(_, list)| list).for_each(|&awaited| starts[awaited as usize] += 1);
        for vertex in 1..=vertices {
            starts[vertex] += starts[vertex - 1];
        }
        let mut dependents = vec![0; starts[vertices] as usize];
        for (vertex, list) in lists() {
            for &awaited in list {
                starts[awaited as usize] -= 1;
                dependents[starts[awaited as usize] as usize] = vertex;
            }
        }
        let waits = lists().map(|(_, list)| list.len() as u32).collect();
        Self { tasks, waits, starts, dependents }
    }
}

pub struct Schedule {
    topology: Topology,
    ready: VecDeque<TaskId>,
    concurrency: u64,
    running: u64,
}

impl Schedule {
    pub fn new(topology: Topology, concurrency: u64) -> Self {
        let ready =
            (0..topology.tasks).filter(|&task| topology.waits[task as usize] == 0).collect();
        Self { topology, ready, concurrency, running: 0 }
    }

    /// Continues a run in which the tasks marked in `finished` already are. `None` if one of those
    /// waits for a task that is not.
    pub fn resume(topology: Topology, concurrency: u64, finished: &[bool]) -> Option<Self> {
        let mut schedule = Self::new(topology, concurrency);
        let mut unfinished = Vec::new();
        let mut replayed = 0;
        while let Some(task) = schedule.ready.pop_front() {
            if finished[task as usize] {
                replayed += 1;
                schedule.release_dependents(task);
            } else {
                unfinished.push(task);
            }
        }
        unfinished.sort_unstable();
        schedule.ready = unfinished.into();
        (replayed == finished.iter().filter(|&&is| is).count()).then_some(schedule)
    }

    /// The next task to start, if one may start now.
    pub fn admit(&mut self) -> Option<TaskId> {
        let task = (self.running < self.concurrency).then(|| self.ready.pop_front())??;
        self.running += 1;
        Some(task)
    }

    pub fn finish(&mut self, task: TaskId) {
        self.running -= 1;
        self.release_dependents(task);
    }

    /// Frees the place of a task that will not finish in this run.
    pub fn set_aside(&mut self) {
        self.running -= 1;
    }

    fn release_dependents(&mut self, task: TaskId) {
        let Topology { tasks, waits, starts, dependents } = &mut self.topology;
        let already_ready = self.ready.len();
        let mut joins = Vec::new();
        let mut finished = Some(task);
        while let Some(vertex) = finished {
            let (start, end) = (starts[vertex as usize], starts[vertex as usize + 1]);
            for &dependent in &dependents[start as usize..end as usize] {
                waits[dependent as usize] -= 1;
                match waits[dependent as usize] {
                    0 if dependent < *tasks => self.ready.push_back(dependent),
                    0 => joins.push(dependent),
                    _ => {}
                }
            }
            finished = joins.pop();
        }
        if self.ready.len() > already_ready + 1 {
            let mut released: Vec<_> = self.ready.drain(already_ready..).collect();
            released.sort_unstable();
            self.ready.extend(released);
        }
    }
}

/// The order in which the tasks would run one at a time. Those in a cycle are missing from it.
pub fn topological_order(topology: Topology) -> Vec<TaskId> {
    let mut schedule = Schedule::new(topology, 1);
    std::iter::from_fn(|| schedule.admit().inspect(|&task| schedule.finish(task))).collect()
}

/// Encodes what each vertex waits for, as [`Topology::decode`] reads it.
pub fn encode_topology<L: AsRef<[u32]>>(tasks: usize, waits: &[L]) -> Vec<u32> {
    let mut encoded = vec![tasks as u32, waits.len() as u32];
    for list in waits {
        encoded.push(list.as_ref().len() as u32);
        encoded.extend(list.as_ref());
    }
    encoded
}

/// The limit on tasks at once: the run's option, else the Runtime's setting, else none.
pub fn concurrency(option: &Value, configured: &Value) -> Result<u64> {
    match option.defined().or(configured.defined()) {
        None | Some(Value::Number(f64::INFINITY)) => Ok(u64::MAX),
        Some(limit) => limit
            .as_positive()
            .ok_or_else(|| Error::new("Graph concurrency must be a positive integer")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topology(tasks: usize, waits: &[&[u32]]) -> Topology {
        Topology::decode(&encode_topology(tasks, waits))
    }

    #[test]
    fn a_dependent_joins_the_tail_of_the_queue() {
        assert_eq!(topological_order(topology(3, &[&[], &[0], &[]])), [0, 2, 1]);
    }

    #[test]
    fn tasks_released_through_a_join_keep_their_declared_order() {
        let waits: &[&[u32]] = &[&[], &[], &[5], &[1], &[5], &[0, 1]];
        assert_eq!(topological_order(topology(5, waits)), [0, 1, 2, 3, 4]);
    }

    #[test]
    fn a_task_that_is_set_aside_frees_its_place_but_not_its_dependents() {
        let mut schedule = Schedule::new(topology(3, &[&[], &[0], &[]]), 1);
        assert_eq!([schedule.admit(), schedule.admit()], [Some(0), None]);
        schedule.set_aside();
        assert_eq!(schedule.admit(), Some(2));
        schedule.finish(2);
        assert_eq!(schedule.admit(), None);
    }

    #[test]
    fn resuming_refuses_a_finished_task_whose_dependency_is_not() {
        let chain = || topology(3, &[&[], &[0], &[1]]);
        assert!(Schedule::resume(chain(), 1, &[false, true, false]).is_none());
        assert_eq!(Schedule::resume(chain(), 1, &[true, true, false]).unwrap().admit(), Some(2));
    }
}
