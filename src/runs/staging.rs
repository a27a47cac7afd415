//! Entries on their way to a storage, and the header that follows from them.

use super::entry::Entry;
use super::header::{Header, Status};
use super::storage::{Batch, Head, Piece, StoredEntry};
use super::values::{Packer, text_of};
use crate::agent::Plan;
use crate::error::Result;
use crate::runtime::recovery::Decision;
use crate::value::Value;
use crate::workers::infer::spending::Spending;

#[derive(Default)]
pub struct Staging {
    pub header: Header,
    /// With those that are staged.
    pub entry_count: u64,
    packer: Packer,
    entries: Vec<StoredEntry>,
    pieces: Vec<Piece>,
}

impl Staging {
    pub fn after(header: Header, entry_count: u64) -> Self {
        Self { header, entry_count, ..Self::default() }
    }

    pub fn has_entries(&self) -> bool {
        !self.entries.is_empty()
    }

    /// For a field of the header. `value` must be JSON that we own.
    pub fn pack(&mut self, value: &Value) -> Value {
        self.pack_from(self.entry_count, value)
    }

    /// A fork that has the entry `first_entry` keeps the value too.
    pub fn pack_from(&mut self, first_entry: u64, value: &Value) -> Value {
        let packed = self.packer.pack(value);
        let pieces = self.packer.take_new().map(|(name, text)| Piece { name, text, first_entry });
        self.pieces.extend(pieces);
        packed
    }

    pub fn define(&mut self, plan: &Plan) -> Result<()> {
        if self.header.digest != *plan.digest()? {
            self.header.definition = self.pack(&plan.source);
            (self.header.agent_id, self.header.digest) = (plan.id.clone(), plan.digest()?.clone());
        }
        Ok(())
    }

    pub fn add(&mut self, mut entry: Entry) {
        entry.values().into_iter().for_each(|value| *value = self.pack(value));
        self.add_packed(entry);
    }

    pub fn add_packed(&mut self, mut entry: Entry) {
        let Header { totals, iteration, last_boundary, .. } = &mut self.header;
        match &mut entry {
            Entry::Started { .. } | Entry::Decided { decision: Decision::Output(_), .. } => {
                totals.call_count += 1;
            }
            Entry::Passed { error, .. } if error.is_defined() => totals.call_count += 1,
            Entry::Suspended { withdraws_attempt: true, .. } => totals.call_count -= 1,
            Entry::Ended { spent, .. } if spent.is_defined() => {
                totals.spent.add(&Spending::read(spent));
            }
            Entry::Boundary(boundary) => {
                boundary.totals = totals.write();
                (*iteration, *last_boundary) = (boundary.iteration, self.entry_count);
            }
            _ => {}
        }
        let ((kind, body), number) = (entry.write(), self.entry_count);
        self.entries.push(StoredEntry { number, kind: kind.into(), body: text_of(&body) });
        self.entry_count += 1;
    }

    pub fn take_batch(&mut self, status: Status, updated_at: i64) -> Batch {
        let header = text_of(&self.header.write());
        Batch {
            head: Head { status: status.name().into(), updated_at, header },
            entry_count: self.entry_count,
            entries: std::mem::take(&mut self.entries),
            pieces: std::mem::take(&mut self.pieces),
        }
    }
}
