//! The fields that a request may have.
//!
//! A filter that is misspelt or misplaced would be passed over, and one user given another's
//! records. So the built-in store and `ditto check` refuse any other field. A host's store may
//! define more, and gets them.

use super::{Operation, failure};
use crate::error::Result;
use crate::text::spelling::{did_you_mean, one_of};
use crate::value::{Text, Value};

/// What an Agent puts in a filter in place of an object that a reference gave for one value. It is
/// a string so that it passes through any wrapper or transport, and matches nothing in any store.
pub const REFUSED_FILTER_VALUE: &str = "[refused: a reference gave an object for a filter value]";

#[derive(Clone, Copy)]
pub struct Fields(pub &'static [&'static str]);

impl Operation {
    pub fn fields(self) -> Fields {
        Fields(match self {
            Self::Get => &["ids", "keys"],
            Self::Query => &["filter", "limit", "cursor", "orderBy"],
            Self::Search => &["query", "strategy", "filter", "limit", "options"],
            Self::Write | Self::Update => &["memories"],
            Self::Delete => &["ids"],
        })
    }

    /// The field that holds a list of objects, and their fields. A whole record may be sent back.
    pub fn list(self) -> Option<(&'static str, Fields)> {
        match self {
            Self::Query => Some(("orderBy", Fields(&["field", "direction"]))),
            Self::Write | Self::Update => {
                Some(("memories", Fields(&["id", "key", "content", "metadata"])))
            }
            _ => None,
        }
    }

    pub fn refuse_unknown_fields(self, request: &Value) -> Result<()> {
        self.fields().refuse_others(request)?;
        let Some((name, fields)) = self.list() else { return Ok(()) };
        let entries = request.get(name)?.items()?.unwrap_or_default();
        entries.iter().try_for_each(|entry| fields.refuse_others(entry))
    }
}

impl Fields {
    /// The other fields that `object` has. One that is `undefined` says nothing, and is left out.
    pub fn others(self, object: &Value) -> Result<Vec<Text>> {
        let entries = object.entries()?.unwrap_or_default();
        let others = entries.iter().filter(|(name, _)| !self.0.contains(&name.as_str()));
        Ok(others.filter(|(_, value)| value.is_defined()).map(|(name, _)| name.clone()).collect())
    }

    /// A message about the first of the other fields.
    pub fn complaint(self, object: &Value) -> Result<Option<String>> {
        let complain = |name: &Text| format!("Unknown field {name}: {}", self.hint(name));
        Ok(self.others(object)?.first().map(complain))
    }

    pub fn hint(self, name: &str) -> String {
        let place = ["filter", "metadata"].into_iter().find(|it| self.0.contains(it));
        let misplaced = || place.map(|it| format!("a field of the records belongs in \"{it}\""));
        did_you_mean(name, self.0).or_else(misplaced).or_else(|| one_of(self.0)).unwrap_or_default()
    }

    fn refuse_others(self, object: &Value) -> Result<()> {
        self.complaint(object)?.map_or(Ok(()), |message| Err(failure("INVALID_INPUT", message)))
    }
}

/// A message about the first value of `filter` that is a [`REFUSED_FILTER_VALUE`].
pub fn refused_filter_value(filter: &Value) -> Option<String> {
    // What cannot be read here is for the store to meet.
    let entries = filter.entries().ok()??;
    let is_refused = |value: &Value| value.as_text().is_some_and(|it| it == REFUSED_FILTER_VALUE);
    let (name, _) = entries.iter().find(|(_, value)| is_refused(value))?;
    Some(format!("filter.{name} must be one value, but a reference gave an object"))
}
