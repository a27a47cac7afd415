//! The names under which a model knows the actions whose own names a vendor would refuse.

use std::collections::HashMap;

use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::interaction::feedback::offered_name;

/// One direction of the mapping. It holds only the names that change.
#[derive(Default)]
pub struct Renaming(HashMap<Text, Text>);

impl Renaming {
    /// From each of `own` to the name that is offered.
    pub fn for_model<'a>(own: impl Iterator<Item = &'a Text> + Clone) -> Self {
        let mut taken: std::collections::HashSet<_> =
            own.clone().map(|it| it.to_string()).collect();
        let refused = own.filter(|name| offered_name("", name, |_| false) != **name);
        Self(HashMap::from_iter(refused.map(|name| {
            let offered = offered_name("", name, |it| taken.contains(it));
            taken.insert(offered.to_string());
            (name.clone(), offered)
        })))
    }

    pub fn reversed(&self) -> Self {
        Self(self.0.iter().map(|(from, to)| (to.clone(), from.clone())).collect())
    }

    pub fn name(&self, name: &Text) -> Text {
        self.0.get(name).unwrap_or(name).clone()
    }

    /// A list of actions or of requests.
    pub fn list(&self, list: &Value) -> Result<Value> {
        if self.0.is_empty() {
            return Ok(list.clone());
        }
        let Some(items) = list.items()? else { return Ok(list.clone()) };
        Ok(items.iter().map(|item| self.named(item)).collect::<Result<Vec<_>>>()?.into())
    }

    fn named(&self, holder: &Value) -> Result<Value> {
        match holder.get("name")?.as_text().and_then(|name| self.0.get(&name)) {
            Some(name) => holder.spread(&object! { "name" => name }),
            None => Ok(holder.clone()),
        }
    }

    /// Anything that may have `actionRequests`.
    pub fn requests_in(&self, holder: &Value) -> Result<Value> {
        if self.0.is_empty() {
            return Ok(holder.clone());
        }
        match holder.get("actionRequests")?.defined() {
            Some(requests) => holder.spread(&object! { "actionRequests" => self.list(requests)? }),
            None => Ok(holder.clone()),
        }
    }

    /// A message that may ask for actions, or answer one.
    pub fn message(&self, message: &Value) -> Result<Value> {
        if self.0.is_empty() {
            return Ok(message.clone());
        }
        match message.get("metadata")?.present() {
            Some(metadata) => {
                let metadata = self.requests_in(&self.named(metadata)?)?;
                message.spread(&object! { "metadata" => metadata })
            }
            None => Ok(message.clone()),
        }
    }
}
