//! What the conductor works with: a Graph's tasks, the host that calls Workers, and a recorder.

use futures_util::future::LocalBoxFuture;

use super::Failure;
use super::composite::{Composed, Composite, Inner, InnerCall};
use super::waves::Waves;
use crate::error::{Error, Result};
use crate::runtime::backoff::Backoff;
use crate::runtime::schedule::TaskId;
use crate::value::{Text, Value};

const TOOL_NODES: [&str; 2] = ["INTERACTION.ACT.TOOL", "INTERACTION.ACT.MCP"];

/// The code of the error for a tool that was not called, for want of an approval.
pub const APPROVAL_REQUIRED: &str = "APPROVAL_REQUIRED";

pub type Later<'a, T> = LocalBoxFuture<'a, Result<T>>;

/// One call within a Graph run: a task, or one element of a task with `forEach`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId {
    pub task: TaskId,
    pub element: Option<usize>,
}

impl From<TaskId> for CallId {
    fn from(task: TaskId) -> Self {
        Self { task, element: None }
    }
}

impl CallId {
    /// Its `nodeId`, given that of its task.
    pub fn name(self, task_id: &Text) -> Text {
        self.element.map_or_else(|| task_id.clone(), |at| format!("{task_id}[{at}]").into())
    }

    /// Undoes [`CallId::name`].
    pub fn named(name: &str, task_of: impl Fn(&str) -> Option<TaskId>) -> Option<Self> {
        task_of(name).map(Self::from).or_else(|| {
            let (id, element) = name.strip_suffix(']')?.rsplit_once('[')?;
            Some(Self { task: task_of(id)?, element: Some(element.parse().ok()?) })
        })
    }
}

/// The tasks of one Graph run, with their outputs so far.
pub trait Tasks {
    /// The task's id and its type of Node.
    fn describe(&self, task: TaskId) -> Result<(Text, Text)>;
    fn policy(&self, task: TaskId) -> Policy;
    /// A new input for [`Dispatch::call`], since the last attempt may have changed its own.
    fn input(&self, call: CallId) -> Result<Value>;
    /// The input, for showing to whoever decides about the call.
    fn shown_input(&self, call: CallId) -> Result<Value>;

    /// Nothing for a task that makes one call or none, or whose elements cannot be evaluated.
    fn fan_out(&self, _: TaskId) -> Option<FanOut> {
        None
    }

    /// Whether a task that does not fan out has its output without a call.
    fn reuse(&self, _: TaskId) -> Result<Reuse> {
        Ok(Reuse::No)
    }

    /// Fails if the task refuses this output, wherever that comes from.
    fn check(&self, _: CallId, _output: &Value) -> Result<()> {
        Ok(())
    }

    /// Why the output of an attempt is a failure. `is_last` if no further attempt may be made.
    fn objection(&self, _: CallId, _output: &Value, _is_last: bool) -> Option<Objection> {
        None
    }

    /// `was_called` if the host has just given this very output for the task.
    fn keep(&self, _: TaskId, _output: Value, _was_called: bool) -> Result<()> {
        Ok(())
    }

    /// Present for a call that is made of further calls.
    fn compose(&self, _: CallId, _: Inner) -> Option<Composite> {
        None
    }

    /// Present if these tasks include the inner calls of composites.
    fn composed(&self) -> Option<&Composed<'_>> {
        None
    }

    /// The `PendingNodeCall`.
    fn pending(&self, call: CallId) -> Result<Value> {
        let ((id, node), input) = (self.describe(call.task)?, self.shown_input(call)?);
        Ok(object! { "id" => call.name(&id), "node" => node, "input" => input })
    }
}

pub struct Objection {
    pub error: Error,
    /// The least pause before another attempt. Nothing if that would fare no better.
    pub retry_after_ms: Option<f64>,
}

pub struct FanOut {
    pub count: usize,
    pub concurrency: usize,
}

pub enum Reuse {
    No,
    Skip,
    Output(Value),
}

/// How a task's calls are made.
#[derive(Clone, Copy, Default)]
pub struct Policy {
    pub retry: Option<Retry>,
    /// For each attempt.
    pub timeout_ms: Option<u64>,
    pub is_idempotent: bool,
    pub has_elements: bool,
    /// Whether an attempt that timed out has a result that says so, as if from its Worker.
    pub reports_timeouts: bool,
    /// Nothing where the host's own code picks the call, which is never asked about.
    pub approval: Option<Approval>,
}

#[derive(Clone, Copy)]
pub struct Retry {
    pub max_attempts: u64,
    pub backoff: Backoff,
}

/// What a Worker is to do about a tool that has `requiresApproval`. Shared with JavaScript.
#[derive(Clone, Copy, Debug, PartialEq, strum::FromRepr)]
pub enum Approval {
    /// The Node is the tool's call, which the run can ask about and make again.
    Ask,
    Granted,
    /// The call is a handler's own, and a run cannot stop amid a Node.
    Refuse,
}

impl Approval {
    pub fn for_node(node: &str) -> Self {
        if TOOL_NODES.contains(&node) { Self::Ask } else { Self::Refuse }
    }
}

/// One attempt at a call.
pub struct Attempt {
    pub call: CallId,
    pub input: Value,
    pub approval: Option<Approval>,
    pub timeout_ms: Option<u64>,
    /// Present if an output is wanted even after a timeout or an abort. It is how long to wait for
    /// one after a timeout, and from another process after an abort.
    pub grace_ms: Option<u64>,
}

/// What the host saw of an attempt that did not simply succeed.
pub struct Report {
    pub error: Error,
    /// What the Worker gave after a timeout or an abort.
    pub late_output: Option<Value>,
    /// How many Workers, or middleware that kept the call, had it.
    pub receivers: u64,
    pub is_remote: bool,
    /// Whether a built-in Worker refused it before anything ran.
    pub was_refused: bool,
    pub needs_approval: bool,
    pub has_timed_out: bool,
    /// Whether the grace period ended before the handler did.
    pub is_running: bool,
}

impl Report {
    pub fn unsent(error: Error) -> Self {
        Self {
            error,
            late_output: None,
            receivers: 0,
            is_remote: false,
            was_refused: false,
            needs_approval: false,
            has_timed_out: false,
            is_running: false,
        }
    }
}

/// The host's side of a run. By default it has no clock, and nobody listens.
#[allow(async_fn_in_trait, reason = "these futures never leave the host's thread")]
pub trait Dispatch {
    async fn call(&self, attempt: Attempt) -> Result<Value, Box<Report>>;

    /// Tells of a task that the Graph did not have from the start, before its call.
    fn introduce(&self, _: TaskId, _name: Text, _node: Text, _: &InnerCall) -> Result<()> {
        Ok(())
    }

    /// Ends early on an abort, or on [`Dispatch::end_pauses`].
    async fn pause(&self, _milliseconds: f64) {}

    fn end_pauses(&self) {}

    /// Whether anybody listens to [`Dispatch::tell`].
    fn is_watched(&self) -> bool {
        false
    }

    /// Passes an event on. What it gives, if anything, is a wait for a slow reader.
    fn tell(&self, _: CallId, _event: Value) -> Result<Value> {
        Ok(Value::Undefined)
    }

    /// The output of the call's last attempt is the one that counts.
    fn commit(&self, _: CallId) -> Result<()> {
        Ok(())
    }

    /// Notes where an error came from, and gives it as the host will see it.
    fn blame(&self, _: CallId, error: Error, _output: Option<&Value>) -> Error {
        error
    }

    /// The value as the host holds it, so that all who are shown it see one object.
    fn hold(&self, value: Value) -> Result<Value> {
        Ok(value)
    }
}

/// Keeps what happens in a Graph run, and answers from what was kept before.
pub trait Recorder {
    fn recall(&self, call: CallId) -> Later<'_, Recalled>;
    /// The attempt starts only once this has succeeded.
    fn begin(&self, call: CallId, attempt: u64, input: &Value) -> Later<'_, ()>;
    /// The output as the run goes on with it. Fails on one that cannot be kept.
    fn capture(&self, call: CallId, output: &Value) -> Result<Value>;
    fn finish(&self, call: CallId, output: &Value) -> Result<()>;
    fn fail(&self, call: CallId, failure: &Failure);
    /// The call was not made: it was skipped, has an output already, or could not be prepared.
    fn pass(&self, call: CallId, reuse: Result<&Reuse, &Error>) -> Result<()>;
    /// The Worker wants the call that has just begun approved first.
    fn suspend(&self, call: CallId) -> Result<()>;

    fn waves(&self) -> Option<&Waves<'_>> {
        None
    }
}

pub enum Recalled {
    Output(Value),
    /// It cannot be made until somebody has decided about it.
    Waiting,
    Unmade {
        is_approved: bool,
    },
}
