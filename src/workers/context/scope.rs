//! The scope under which a Context is cached.

use super::canonical::stable_id;
use super::errors::require;
use super::validate::{self, Path};
use crate::error::Result;
use crate::value::{Text, Value};

const FIELDS: [&str; 3] = ["sessionId", "turnId", "invocationId"];

/// The identifiers, in the order of [`FIELDS`]. Scopes that differ in any are unrelated.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContextScope([Option<Text>; 3]);

impl ContextScope {
    pub fn read(scope: &Value) -> Result<Self> {
        let path = Path::Root("scope");
        validate::object(scope, path)?;
        let own = scope.entries()?.unwrap_or_default();
        require(own.keys().all(|key| FIELDS.contains(&&**key)), "Unknown Context scope field")?;
        let given = |field| own.get(field).and_then(Value::defined);
        let is_identified = FIELDS.into_iter().any(|field| given(field).is_some());
        require(is_identified, "Context scope must contain an identifier")?;
        let [session, turn, invocation] = FIELDS.map(|field| {
            given(field).map(|id| validate::nonempty(id, path.field(field))).transpose()
        });
        Ok(Self([session?, turn?, invocation?]))
    }

    pub fn key(&self) -> Result<Text> {
        let part = |id: &Option<Text>| id.as_ref().map_or(Value::Null, Value::from);
        stable_id("scope", &self.0.iter().map(part).collect())
    }
}
