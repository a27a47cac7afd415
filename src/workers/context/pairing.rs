//! Which tool results answer which turn of a model. A provider refuses a conversation that has one
//! without the other.

use foldhash::HashMap;

use super::list::{Item, List};

/// For each turn that asks for calls, and each of its results, the index of that turn, by item id.
#[derive(Default)]
pub struct Pairing<'a>(HashMap<&'a str, usize>);

/// How far the items with one call id have been paired.
#[derive(Default)]
struct Call<'a> {
    last_turn: Option<usize>,
    is_answered: bool,
    /// Results for which no turn was waiting.
    early_results: Vec<Item<'a>>,
}

impl<'a> Pairing<'a> {
    /// Some providers use the same call id in every turn, and SELECT gives a result before its
    /// call. So a result belongs to the turn that is waiting for it, or else to the next one.
    pub fn of(list: &'a List) -> Self {
        let mut pairing = Self::default();
        if list.iter().all(|item| item.metadata.requests.is_empty()) {
            return pairing;
        }
        let mut calls: HashMap<&str, Call> = HashMap::default();
        for item in list.iter() {
            let metadata = &item.info().metadata;
            for id in &metadata.requests {
                let call = calls.entry(id).or_default();
                (call.last_turn, call.is_answered) =
                    (Some(item.index), !call.early_results.is_empty());
                pairing.join(call.early_results.drain(..).chain([item]), item.index);
            }
            if metadata.requests.is_empty()
                && let Some(id) = metadata.answers.as_ref().or(metadata.call_id.as_ref())
            {
                let call = calls.entry(id).or_default();
                match call.last_turn {
                    Some(turn) if !call.is_answered => {
                        pairing.join([item], turn);
                        call.is_answered = true;
                    }
                    _ => call.early_results.push(item),
                }
            }
        }
        for Call { last_turn, early_results, .. } in calls.into_values() {
            if let Some(turn) = last_turn {
                pairing.join(early_results, turn);
            }
        }
        pairing
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn turn_of(&self, item: &Item) -> Option<usize> {
        self.0.get(&*item.id).copied()
    }

    fn join(&mut self, items: impl IntoIterator<Item = Item<'a>>, turn: usize) {
        self.0.extend(items.into_iter().map(|item| (&*item.info().id, turn)));
    }
}
