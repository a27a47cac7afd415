//! The storage port at its plainest. A write takes a turn to reach the disk, and one to be confirmed.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::world::World;
use crate::runs::storage::*;
use crate::runtime::graph::Later;

#[derive(Default)]
pub struct Disk {
    pub runs: BTreeMap<RunKey, Kept>,
    last_key: RunKey,
    /// The storages that are open.
    alive: HashSet<u64>,
    last_storage: u64,
}

#[derive(Default)]
pub struct Kept {
    id: String,
    user: String,
    cancelled_at: Option<i64>,
    holder: Option<u64>,
    created_at: i64,
    pub head: Head,
    pub entries: Vec<StoredEntry>,
    /// Each with its first entry.
    pub pieces: HashMap<PieceName, (u64, String)>,
}

pub struct MemoryStorage<'a> {
    world: &'a World,
    disk: &'a RefCell<Disk>,
    id: u64,
}

impl<'a> MemoryStorage<'a> {
    pub fn open(world: &'a World, disk: &'a RefCell<Disk>) -> Self {
        let state = &mut *disk.borrow_mut();
        state.last_storage += 1;
        state.alive.insert(state.last_storage);
        Self { world, disk, id: state.last_storage }
    }

    fn later<'b, T>(&'b self, work: impl FnOnce(&mut Disk) -> T + 'b) -> Later<'b, T> {
        Box::pin(async move {
            self.world.turn().await;
            let outcome = work(&mut self.disk.borrow_mut());
            self.world.turn().await;
            Ok(outcome)
        })
    }
}

impl Drop for MemoryStorage<'_> {
    fn drop(&mut self) {
        self.disk.borrow_mut().alive.remove(&self.id);
    }
}

impl Disk {
    /// Newest first.
    fn all(&self) -> impl Iterator<Item = StoredRun> {
        self.runs.iter().rev().map(|(&key, run)| StoredRun {
            key,
            id: run.id.clone(),
            holder: match run.holder {
                None => Holder::Nobody,
                Some(holder) if self.alive.contains(&holder) => Holder::Alive,
                Some(_) => Holder::Dead,
            },
            created_at: run.created_at,
            cancelled_at: run.cancelled_at,
            entry_count: run.entries.len() as u64,
            head: run.head.clone(),
        })
    }

    fn find(&self, id: &str) -> Option<StoredRun> {
        self.all().find(|run| run.id == id)
    }
}

impl Kept {
    fn append(&mut self, batch: Batch, holder: Option<u64>) {
        (self.head, self.holder) = (batch.head, holder);
        self.entries.extend(batch.entries);
        for Piece { name, text, first_entry } in batch.pieces {
            let (first, _) = self.pieces.entry(name).or_insert((first_entry, text));
            *first = first_entry.min(*first);
        }
    }
}

impl Storage for MemoryStorage<'_> {
    fn create(&self, NewRun { id, user, source, batch, then }: NewRun) -> Later<'_, Created> {
        self.later(move |disk| {
            let mut run = Kept { id, user, created_at: batch.head.updated_at, ..Kept::default() };
            if let Some((source, count)) = source {
                let Some(source) = disk.runs.get(&source) else { return Created::SourceIsGone };
                run.entries = source.entries[..count as usize].to_vec();
                run.pieces = source.pieces.clone();
                run.pieces.retain(|_, (first, _)| *first < count);
            }
            if disk.find(&run.id).is_some() {
                return Created::IdIsTaken;
            }
            run.append(batch, (then == Holding::Keep).then_some(self.id));
            disk.last_key += 1;
            disk.runs.insert(disk.last_key, run);
            Created::Run(disk.last_key)
        })
    }

    fn find(&self, id: &str) -> Later<'_, Option<StoredRun>> {
        let id = id.to_owned();
        self.later(move |disk| disk.find(&id))
    }

    fn claim(&self, id: &str) -> Later<'_, Option<StoredRun>> {
        let id = id.to_owned();
        self.later(move |disk| {
            let run = disk.find(&id)?;
            if run.holder != Holder::Alive {
                disk.runs.get_mut(&run.key)?.holder = Some(self.id);
            }
            Some(run)
        })
    }

    fn append(&self, run: RunKey, batch: Batch, then: Holding) -> Later<'_, Appended> {
        self.later(move |disk| {
            let run = disk.runs.get_mut(&run).filter(|run| run.holder == Some(self.id));
            let Some(run) = run else { return Appended::NotHeld };
            run.append(batch, (then == Holding::Keep).then_some(self.id));
            run.cancelled_at.map_or(Appended::Done, |_| Appended::DoneButCancelled)
        })
    }

    fn cancel(&self, run: RunKey, at: i64) -> Later<'_, ()> {
        self.later(move |disk| {
            disk.runs.entry(run).and_modify(|run| run.cancelled_at = run.cancelled_at.or(Some(at)));
        })
    }

    fn abandon(&self, run: RunKey) -> Later<'_, ()> {
        self.later(move |disk| {
            let run = disk.runs.get_mut(&run).filter(|run| run.holder == Some(self.id));
            run.into_iter().for_each(|run| run.holder = Some(0));
        })
    }

    fn entries(&self, run: RunKey, range: EntryRange) -> Later<'_, Option<Vec<StoredEntry>>> {
        self.later(move |disk| {
            let is_wanted = |it: &&StoredEntry| {
                range.numbers.contains(&it.number)
                    && (range.kinds.is_empty() || range.kinds.contains(&&*it.kind))
            };
            Some(
                disk.runs
                    .get(&run)?
                    .entries
                    .iter()
                    .filter(is_wanted)
                    .take(range.limit)
                    .cloned()
                    .collect(),
            )
        })
    }

    fn pieces(&self, names: Vec<PieceName>) -> Later<'_, Vec<(PieceName, String)>> {
        self.later(move |disk| {
            let text = |name| disk.runs.values().find_map(|run| run.pieces.get(&name));
            names.into_iter().filter_map(|name| Some((name, text(name)?.1.clone()))).collect()
        })
    }

    fn list(&self, range: RunRange) -> Later<'_, Vec<StoredRun>> {
        self.later(move |disk| {
            let fits = |run: &StoredRun| {
                range.user.as_ref().is_none_or(|it| *it == disk.runs[&run.key].user)
                    && range.prefix.as_ref().is_none_or(|it| run.id.starts_with(it))
                    && match range.only {
                        Only::All => true,
                        Only::HeldOr(it) => run.holder != Holder::Nobody || it == run.head.status,
                        Only::HeldAndCancelled => {
                            run.holder != Holder::Nobody && run.cancelled_at.is_some()
                        }
                        Only::Cancelled => run.cancelled_at.is_some(),
                    }
            };
            disk.all().filter(|run| run.key < range.before && fits(run)).take(range.limit).collect()
        })
    }

    fn delete(&self, mut runs: Vec<StoredRun>) -> Later<'_, Vec<String>> {
        self.later(move |disk| {
            runs.retain(|run| {
                run.holder != Holder::Alive && disk.find(&run.id).as_ref() == Some(run)
            });
            runs.iter().filter_map(|run| Some(disk.runs.remove(&run.key)?.id)).collect()
        })
    }
}
