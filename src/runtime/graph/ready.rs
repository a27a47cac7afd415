//! Which calls may start: the ready queue of tasks, and the elements of each `forEach`.

use std::vec;

use rustc_hash::FxHashMap;

use super::{CallId, FanOut};
use crate::runtime::schedule::{Schedule, TaskId};
use crate::value::Value;

pub struct ReadyCalls {
    schedule: Schedule,
    /// A task that fans out counts as one running task until its elements have ended.
    fans: FxHashMap<TaskId, Fan>,
    /// The calls to start next.
    pub calls: Vec<CallId>,
}

struct Fan {
    unstarted: vec::IntoIter<usize>,
    /// Elements that have started, or are among the calls to start next.
    running: usize,
    is_waiting: bool,
    outputs: Vec<Value>,
}

pub enum Admitted {
    Calls,
    /// All of its elements had finished before, so here is the list of their outputs.
    Gathered(TaskId, Value),
}

impl ReadyCalls {
    pub fn new(schedule: Schedule) -> Self {
        Self { schedule, fans: FxHashMap::default(), calls: Vec::new() }
    }

    /// Admits the next task, if there is room for one.
    pub fn admit(
        &mut self,
        fan_out: impl Fn(TaskId) -> Option<FanOut>,
        restored: impl Fn(CallId) -> Option<Value>,
    ) -> Option<Admitted> {
        let task = self.schedule.admit()?;
        let Some(FanOut { count, concurrency }) = fan_out(task) else {
            self.calls.push(task.into());
            return Some(Admitted::Calls);
        };
        let call = |element| CallId { task, element: Some(element) };
        let outputs: Vec<Value> = (0..count).map(|at| restored(call(at)).into()).collect();
        let unstarted: Vec<_> = (0..count).filter(|&at| outputs[at].is_undefined()).collect();
        let running = unstarted.len().min(concurrency);
        if running == 0 {
            return Some(Admitted::Gathered(task, outputs.into()));
        }
        let mut unstarted = unstarted.into_iter();
        self.calls.extend(unstarted.by_ref().take(running).map(call));
        self.fans.insert(task, Fan { unstarted, running, is_waiting: false, outputs });
        Some(Admitted::Calls)
    }

    pub fn finish(&mut self, task: TaskId) {
        self.schedule.finish(task);
    }

    /// Gives the list of all outputs if this was the last that it lacked.
    pub fn finish_element(&mut self, task: TaskId, element: usize, output: Value) -> Option<Value> {
        self.fans.get_mut(&task)?.outputs[element] = output;
        self.move_on(task)
    }

    /// A call that waits for a decision gives up its place, and holds back only its dependents.
    pub fn set_aside(&mut self, call: CallId) {
        match self.fans.get_mut(&call.task) {
            Some(fan) => {
                fan.is_waiting = true;
                self.move_on(call.task);
            }
            None => self.schedule.set_aside(),
        }
    }

    /// Gives the place of an element that has ended to the next.
    fn move_on(&mut self, task: TaskId) -> Option<Value> {
        let fan = self.fans.get_mut(&task)?;
        match fan.unstarted.next() {
            Some(element) => self.calls.push(CallId { task, element: Some(element) }),
            None => fan.running -= 1,
        }
        if fan.running > 0 {
            return None;
        }
        let fan = self.fans.remove(&task)?;
        if fan.is_waiting {
            self.schedule.set_aside();
        }
        (!fan.is_waiting).then(|| fan.outputs.into())
    }
}
