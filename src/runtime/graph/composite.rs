//! Calls that are made of further calls, as an agent node's conversation is.
//!
//! A composite is an `async fn` that waits for nothing but its own *inner* calls, so the conductor can
//! step it. Each inner call becomes a task of the Graph, named `<composite>:<its own name>`. From there
//! on it is an ordinary call: routed, guarded, journaled and announced like any other.

use std::cell::RefCell;
use std::rc::Rc;
use std::task::{Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use indexmap::IndexMap;
use tokio::sync::oneshot;

use super::running::Running;
use super::{CallId, FanOut, Objection, Policy, Reuse, Tasks};
use crate::error::{Error, Result};
use crate::runtime::schedule::TaskId;
use crate::value::{Text, Value};

/// No leaf's id has it.
pub const SEPARATOR: char = ':';

pub type Composite = LocalBoxFuture<'static, Result<Value, Halt>>;

/// Why an inner call, or a composite, has no output.
pub enum Halt {
    /// For a decision.
    Waiting,
    /// An inner call failed, and has been blamed for it.
    CallFailed(Error),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

#[derive(Clone)]
pub struct InnerCall {
    /// They answer for it, as their `call`.
    pub tasks: Rc<dyn Tasks>,
    pub call: CallId,
    /// The Graph and the leaf whose binding to a Worker it shares.
    pub binding: Option<(usize, TaskId)>,
}

#[derive(Default)]
struct Table {
    /// How many tasks the Graph has of its own. The inner ones follow those.
    first: TaskId,
    /// By name. An entry is empty before its call is submitted, and again once that has ended.
    calls: RefCell<IndexMap<Text, Option<Submitted>>>,
    unstarted: RefCell<Vec<CallId>>,
}

type Submitted = (InnerCall, oneshot::Sender<Result<Value, Halt>>);

impl Table {
    fn reserve(&self, name: Text) -> usize {
        let calls = &mut *self.calls.borrow_mut();
        let entry = calls.entry(name);
        let at = entry.index();
        entry.or_default();
        at
    }

    fn id(&self, at: usize) -> CallId {
        (self.first + at as TaskId).into()
    }
}

/// What a composite makes its calls with.
#[derive(Clone)]
pub struct Inner {
    table: Rc<Table>,
    name: Text,
}

impl Inner {
    /// For a composite within this one.
    pub fn under(&self, name: &str) -> Self {
        Self { table: self.table.clone(), name: format!("{}{SEPARATOR}{name}", self.name).into() }
    }

    /// `name` must be the same whenever the run comes here, and one that no other call has.
    pub async fn call(&self, name: &str, call: InnerCall) -> Result<Value, Halt> {
        let (at, (sender, outcome)) =
            (self.table.reserve(self.under(name).name), oneshot::channel());
        self.table.calls.borrow_mut()[at] = Some((call, sender));
        self.table.unstarted.borrow_mut().push(self.table.id(at));
        outcome.await.unwrap_or(Err(Halt::Waiting))
    }
}

/// A Graph's tasks, with the inner calls of its composites added.
pub struct Composed<'a> {
    outer: &'a dyn Tasks,
    table: Rc<Table>,
    running: RefCell<Running<LocalBoxFuture<'static, Ended>>>,
}

type Ended = (CallId, Result<Value, Halt>);

impl<'a> Composed<'a> {
    pub fn new(outer: &'a dyn Tasks, task_count: usize) -> Self {
        let table = Rc::new(Table { first: task_count as TaskId, ..Table::default() });
        Self { outer, table, running: RefCell::default() }
    }

    /// Takes `call` over, if it is a composite.
    pub(super) fn begin(&self, call: CallId) -> bool {
        if self.is_inner(call) {
            return false;
        }
        let Ok((id, _)) = self.outer.describe(call.task) else { return false };
        let inner = Inner { table: self.table.clone(), name: call.name(&id) };
        let Some(composite) = self.outer.compose(call, inner) else { return false };
        self.running.borrow_mut().push(composite.map(move |ended| (call, ended)).boxed_local());
        true
    }

    /// Lets the composites go on until one has ended, or all wait.
    pub(super) fn step(&self) -> Option<Ended> {
        match self.running.borrow_mut().poll_next(Waker::noop()) {
            Poll::Ready(ended) => ended,
            Poll::Pending => None,
        }
    }

    pub(super) fn take_unstarted(&self) -> Vec<CallId> {
        self.table.unstarted.take()
    }

    pub(super) fn answer(&self, call: CallId, outcome: Result<Value, Halt>) {
        let submitted =
            self.place(call.task).and_then(|at| self.table.calls.borrow_mut()[at].take());
        submitted.map(|(_, composite)| composite.send(outcome));
    }

    /// The inner call that has this name, or will have when its composite comes to it.
    pub fn named(&self, name: &str) -> CallId {
        self.table.id(self.table.reserve(name.into()))
    }

    pub fn is_inner(&self, call: CallId) -> bool {
        self.place(call.task).is_some()
    }

    pub fn name(&self, task: TaskId) -> Option<Text> {
        Some(self.table.calls.borrow().get_index(self.place(task)?)?.0.clone())
    }

    pub(super) fn submitted(&self, task: TaskId) -> Option<InnerCall> {
        Some(self.table.calls.borrow()[self.place(task)?].as_ref()?.0.clone())
    }

    fn place(&self, task: TaskId) -> Option<usize> {
        task.checked_sub(self.table.first).map(|at| at as usize)
    }

    /// Asks whoever answers for `call`. Nobody does for an inner one that is not under way.
    fn ask<T>(&self, call: CallId, question: impl FnOnce(&dyn Tasks, CallId) -> T) -> Option<T> {
        match self.is_inner(call) {
            true => self.submitted(call.task).map(|it| question(&*it.tasks, it.call)),
            false => Some(question(self.outer, call)),
        }
    }
}

impl Tasks for Composed<'_> {
    fn describe(&self, task: TaskId) -> Result<(Text, Text)> {
        let described = self.ask(task.into(), |tasks, call| tasks.describe(call.task));
        let (id, node) = described.transpose()?.unwrap_or_default();
        Ok((self.name(task).unwrap_or(id), node))
    }

    fn policy(&self, task: TaskId) -> Policy {
        self.ask(task.into(), |tasks, call| tasks.policy(call.task)).unwrap_or_default()
    }

    fn fan_out(&self, task: TaskId) -> Option<FanOut> {
        self.outer.fan_out(task)
    }

    fn reuse(&self, task: TaskId) -> Result<Reuse> {
        if self.is_inner(task.into()) { Ok(Reuse::No) } else { self.outer.reuse(task) }
    }

    fn input(&self, call: CallId) -> Result<Value> {
        self.ask(call, |tasks, call| tasks.input(call)).unwrap_or(Ok(Value::Undefined))
    }

    fn shown_input(&self, call: CallId) -> Result<Value> {
        self.ask(call, |tasks, call| tasks.shown_input(call)).unwrap_or(Ok(Value::Undefined))
    }

    fn check(&self, call: CallId, output: &Value) -> Result<()> {
        self.ask(call, |tasks, call| tasks.check(call, output)).unwrap_or(Ok(()))
    }

    fn objection(&self, call: CallId, output: &Value, is_last: bool) -> Option<Objection> {
        self.ask(call, |tasks, call| tasks.objection(call, output, is_last))?
    }

    fn keep(&self, task: TaskId, output: Value, was_called: bool) -> Result<()> {
        if self.is_inner(task.into()) { Ok(()) } else { self.outer.keep(task, output, was_called) }
    }

    fn composed(&self) -> Option<&Composed<'_>> {
        Some(self)
    }
}
