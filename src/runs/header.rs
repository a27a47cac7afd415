//! What is known of a run without reading its journal. It is written together with each batch.

use super::damaged;
use super::entry::Fields;
use super::storage::{Holder, StoredRun};
use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::infer::spending::Spending;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Pending,
    /// Never stored: it is what a live holder means.
    Running,
    Interrupted,
    Paused,
    Suspended,
    Failed,
    Completed,
    /// Never stored either, since anyone may cancel a run and only its holder writes its status.
    Cancelled,
}

impl Status {
    pub const ALL: [(Self, &str); 8] = [
        (Self::Pending, "pending"),
        (Self::Running, "running"),
        (Self::Interrupted, "interrupted"),
        (Self::Paused, "paused"),
        (Self::Suspended, "suspended"),
        (Self::Failed, "failed"),
        (Self::Completed, "completed"),
        (Self::Cancelled, "cancelled"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, it)| *it == name).map(|(status, _)| status)
    }

    pub fn of(run: &StoredRun) -> Result<Self> {
        Ok(match (run.holder, Self::named(&run.head.status).ok_or_else(damaged)?) {
            (Holder::Alive, _) => Self::Running,
            (_, Self::Completed) => Self::Completed,
            _ if run.cancelled_at.is_some() => Self::Cancelled,
            (Holder::Nobody, stored) => stored,
            (Holder::Dead, _) => Self::Interrupted,
        })
    }
}

/// Its `Value`s are packed, and `undefined` where the run has none.
#[derive(Clone, Default)]
pub struct Header {
    pub agent_id: Text,
    /// Of the definition.
    pub digest: Text,
    /// Empty for a run that names none.
    pub user: Text,
    pub definition: Value,
    pub input: Value,
    pub metadata: Value,
    pub forked_from: Value,
    /// Graphs finished so far.
    pub iteration: u64,
    /// The number of the entry at which a resume begins to read: the last boundary.
    pub last_boundary: u64,
    pub totals: Totals,
    /// By `nodeId`, how many decisions there have been.
    pub decided: Value,
    pub result: Value,
    pub error: Value,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub call_count: u64,
    pub spent: Spending,
}

impl Header {
    pub fn read(run: &StoredRun) -> Result<Self> {
        let stored = Fields::parse(&run.head.header)?;
        Ok(Self {
            agent_id: stored.text("agentId")?,
            digest: stored.text("digest")?,
            user: stored.text("user").unwrap_or_default(),
            definition: stored.any("definition"),
            input: stored.any("input"),
            metadata: stored.any("metadata"),
            forked_from: stored.any("forkedFrom"),
            iteration: stored.count("iteration")?,
            last_boundary: stored.count("lastBoundary")?,
            totals: Totals::read(stored.any("totals"))?,
            decided: stored.any("decided"),
            result: stored.any("result"),
            error: stored.any("error"),
        })
    }

    pub fn named_user(&self) -> Option<&Text> {
        Some(&self.user).filter(|it| !it.is_empty())
    }

    pub fn write(&self) -> Value {
        object! {
            "agentId" => &self.agent_id, "digest" => &self.digest,
            "definition" => &self.definition, "input" => &self.input,
            "user" =>? self.named_user(),
            "metadata" =>? &self.metadata, "forkedFrom" =>? &self.forked_from,
            "iteration" => self.iteration, "lastBoundary" => self.last_boundary,
            "totals" => self.totals.write(), "decided" =>? &self.decided,
            "result" =>? &self.result, "error" =>? &self.error,
        }
    }
}

impl Totals {
    pub fn read(stored: Value) -> Result<Self> {
        let stored = Fields(stored);
        let spent = stored.any("spent").defined().map(Spending::read).unwrap_or_default();
        Ok(Self { call_count: stored.count("calls")?, spent })
    }

    pub fn write(self) -> Value {
        let spent = (self.spent != Spending::default()).then_some(self.spent);
        object! { "calls" => self.call_count, "spent" =>? spent }
    }
}
