//! The entries of a journal, and their stored form. Released fields must keep their meaning.

use super::damaged;
use super::storage::StoredEntry;
use crate::error::Result;
use crate::runtime::recovery::Decision;
use crate::value::{Text, Value, json};

/// A `Value` that an entry does not have is `undefined`. Times are Unix milliseconds.
#[derive(Clone)]
pub enum Entry {
    /// An attempt is about to be made.
    Started {
        call: CallName,
        at: f64,
        attempt: u64,
        input: Value,
        is_idempotent: bool,
    },
    /// The attempt that started last under this id is over. It failed if it has an `error`.
    Ended {
        call: CallName,
        at: f64,
        output: Value,
        error: Value,
        spent: Value,
        has_begun: bool,
    },
    /// No Worker was called: the leaf was skipped, or with an `error` could not be prepared.
    Passed {
        call: CallName,
        at: f64,
        error: Value,
    },
    /// The call waits for approval. If its Worker asked for that, the attempt does not count.
    Suspended {
        call: CallName,
        input: Value,
        withdraws_attempt: bool,
    },
    /// The call that waited under `id` has its answer.
    Decided {
        call: CallName,
        at: f64,
        id: Text,
        input: Value,
        decision: Decision,
    },
    Boundary(Boundary),
    /// Changes to the state at the last boundary: a fork's, or those with which the run left it.
    Updated {
        update: Value,
        leaves_boundary: bool,
    },
    /// The run goes on under another definition, by which its last boundary would be this.
    Redefined {
        previous: Value,
        boundary: Option<Boundary>,
    },
}

/// Names a call for the run's whole life.
#[derive(Clone, Debug, PartialEq)]
pub struct CallName {
    /// Graphs finished before its own.
    pub iteration: u64,
    pub graph_id: Text,
    /// The leaf's id, with its element if it has one.
    pub node_id: Text,
    pub node: Text,
}

/// The point after a Graph and its `assign`.
#[derive(Clone)]
pub struct Boundary {
    pub iteration: u64,
    pub step: Text,
    pub state: Value,
    pub result: Value,
    /// Those of the run so far, with which a fork from here begins.
    pub totals: Value,
}

/// The kinds that tell of boundaries.
pub const BOUNDARY_KINDS: &[&str] = &["boundary", "updated", "redefined"];

impl Entry {
    /// The users' values in it, which are stored packed.
    pub fn values(&mut self) -> Vec<&mut Value> {
        match self {
            Self::Decided { input, decision: Decision::Output(output), .. } => vec![input, output],
            Self::Started { input, .. }
            | Self::Suspended { input, .. }
            | Self::Decided { input, .. } => vec![input],
            Self::Ended { output, error, .. } => vec![output, error],
            Self::Passed { error, .. } => vec![error],
            Self::Boundary(it) => vec![&mut it.state, &mut it.result],
            Self::Updated { update, .. } => vec![update],
            Self::Redefined { previous, boundary: None } => vec![previous],
            Self::Redefined { previous, boundary: Some(it) } => {
                vec![previous, &mut it.state, &mut it.result]
            }
        }
    }

    /// Its kind and its body.
    pub fn write(&self) -> (&'static str, Value) {
        let flag = |is_set: &bool| is_set.then_some(true);
        match self {
            Self::Started { call, at, attempt, input, is_idempotent } => (
                "started",
                object! {
                    "call" => call.write(), "at" => *at, "attempt" => *attempt, "input" =>? input,
                    "idempotent" =>? flag(is_idempotent),
                },
            ),
            Self::Ended { call, at, output, error, spent, has_begun } => (
                "ended",
                object! {
                    "call" => call.write(), "at" => *at, "output" =>? output, "error" =>? error,
                    "spent" =>? spent, "neverBegan" =>? flag(&!has_begun),
                },
            ),
            Self::Passed { call, at, error } => {
                ("passed", object! { "call" => call.write(), "at" => *at, "error" =>? error })
            }
            Self::Suspended { call, input, withdraws_attempt } => (
                "suspended",
                object! {
                    "call" => call.write(), "input" =>? input,
                    "withdraws" =>? flag(withdraws_attempt),
                },
            ),
            Self::Decided { call, at, id, input, decision } => {
                let (name, output) = parts_of(decision);
                let body = object! {
                    "call" => call.write(), "at" => *at, "id" => id, "input" =>? input,
                    "decision" => name, "output" =>? output,
                };
                ("decided", body)
            }
            Self::Boundary(boundary) => ("boundary", boundary.write()),
            Self::Updated { update, leaves_boundary } => {
                ("updated", object! { "update" =>? update, "leaves" =>? flag(leaves_boundary) })
            }
            Self::Redefined { previous, boundary } => {
                let boundary = boundary.as_ref().map(Boundary::write);
                ("redefined", object! { "previous" => previous, "boundary" =>? boundary })
            }
        }
    }

    pub fn read(StoredEntry { kind, body, .. }: &StoredEntry) -> Result<Self> {
        let body = Fields::parse(body)?;
        let (call, at) = (|| CallName::read(&body.any("call")), || body.number("at"));
        let [input, output, error] = ["input", "output", "error"].map(|key| body.any(key));
        Ok(match kind.as_str() {
            "started" => {
                let (attempt, is_idempotent) = (body.count("attempt")?, body.flag("idempotent"));
                Self::Started { call: call()?, at: at()?, attempt, input, is_idempotent }
            }
            "ended" => {
                let (spent, has_begun) = (body.any("spent"), !body.flag("neverBegan"));
                Self::Ended { call: call()?, at: at()?, output, error, spent, has_begun }
            }
            "passed" => Self::Passed { call: call()?, at: at()?, error },
            "suspended" => {
                Self::Suspended { call: call()?, input, withdraws_attempt: body.flag("withdraws") }
            }
            "decided" => {
                let decision = match body.text("decision")?.as_str() {
                    "approve" => Decision::Approve,
                    "retry" => Decision::Retry,
                    "output" => Decision::Output(output),
                    _ => return Err(damaged()),
                };
                Self::Decided { call: call()?, at: at()?, id: body.text("id")?, input, decision }
            }
            "boundary" => Self::Boundary(Boundary::read(&body)?),
            "updated" => {
                Self::Updated { update: body.any("update"), leaves_boundary: body.flag("leaves") }
            }
            "redefined" => {
                let boundary = body.any("boundary");
                let boundary = boundary.defined().map(|it| Boundary::read(&Fields(it.clone())));
                Self::Redefined { previous: body.any("previous"), boundary: boundary.transpose()? }
            }
            _ => return Err(damaged()),
        })
    }
}

/// A decision's name, and its output if it has one.
pub(super) fn parts_of(decision: &Decision) -> (&'static str, Option<&Value>) {
    match decision {
        Decision::Approve => ("approve", None),
        Decision::Retry => ("retry", None),
        Decision::Output(output) => ("output", Some(output)),
    }
}

impl CallName {
    fn write(&self) -> Value {
        array![self.iteration, &self.graph_id, &self.node_id, &self.node]
    }

    fn read(stored: &Value) -> Result<Self> {
        let list = Fields(stored.clone());
        let [graph_id, node_id, node] = ["1", "2", "3"].map(|at| list.text(at));
        Ok(Self {
            iteration: list.count("0")?,
            graph_id: graph_id?,
            node_id: node_id?,
            node: node?,
        })
    }

    /// As hosts are shown it.
    pub fn to_value(&self) -> Value {
        object! {
            "iteration" => self.iteration, "graphId" => &self.graph_id,
            "nodeId" => &self.node_id, "node" => &self.node,
        }
    }
}

impl Boundary {
    fn write(&self) -> Value {
        object! {
            "iteration" => self.iteration, "step" => &self.step, "state" => &self.state,
            "result" => &self.result, "totals" =>? &self.totals,
        }
    }

    fn read(body: &Fields) -> Result<Self> {
        let [state, result, totals] = ["state", "result", "totals"].map(|key| body.any(key));
        let (iteration, step) = (body.count("iteration")?, body.text("step")?);
        Ok(Self { iteration, step, state, result, totals })
    }
}

/// Stored JSON, in which a field of the wrong type is damage.
pub(super) struct Fields(pub Value);

impl Fields {
    pub fn parse(text: &str) -> Result<Self> {
        json::parse_stored(text).map(Self).ok_or_else(damaged)
    }

    pub fn any(&self, key: &str) -> Value {
        self.0.get(key).unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Result<Text> {
        self.any(key).as_text().ok_or_else(damaged)
    }

    pub fn count(&self, key: &str) -> Result<u64> {
        self.any(key).as_integer().and_then(|it| it.try_into().ok()).ok_or_else(damaged)
    }

    fn number(&self, key: &str) -> Result<f64> {
        self.any(key).as_number().ok_or_else(damaged)
    }

    fn flag(&self, key: &str) -> bool {
        self.any(key).is_truthy()
    }
}
