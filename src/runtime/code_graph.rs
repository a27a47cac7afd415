//! What makes a Graph that is written in code valid.
//!
//! A task may depend only on earlier ones, so there can be no cycle. The host holds the tasks, and
//! looks a new one's names up among them: a Graph is never closed, so no table here could be freed.

use crate::error::{Error, Result, ensure};
use crate::value::Value;

/// How a task came to be in a Graph. Shared with JavaScript.
#[derive(Clone, Copy, PartialEq, strum::FromRepr)]
pub enum TaskOrigin {
    /// `graph.node()`
    Node,
    /// `ExecutionGraph.fromTasks`
    List,
    /// A host's own `{ id, tasks }`, which is first seen when it is run.
    PlainObject,
}

/// A task, and what the host found for it among the earlier ones.
pub struct NewTask {
    pub origin: TaskOrigin,
    pub task: Value,
    pub id: Value,
    pub is_id_taken: bool,
    /// The position in `dependencies` of the first that it did not find.
    pub missing_dependency: Option<usize>,
}

pub fn check_id(id: &Value) -> Result<()> {
    ensure(id.is_truthy(), "Graph ID cannot be empty")
}

impl NewTask {
    pub fn check(&self) -> Result<()> {
        let refuse = |problem: &str, name: &Value| -> Result<()> {
            Err(Error::new(format!("{problem}: {}", name.to_js_string()?)))
        };
        let is_plain = self.origin == TaskOrigin::PlainObject;
        if is_plain && self.is_id_taken {
            return refuse("Duplicate graph Node ID", &self.id);
        }
        if !is_plain && (self.is_id_taken || !self.id.is_truthy()) {
            return refuse("Duplicate or empty graph Node ID", &self.id);
        }
        if self.origin == TaskOrigin::List && !self.has_callbacks()? {
            return refuse("Invalid graph callbacks", &self.id);
        }
        let Some(position) = self.missing_dependency else { return Ok(()) };
        let name = self.task.get("dependencies")?.get(&position.to_string())?;
        match is_plain {
            true => refuse("Unknown or cyclic dependency", &name),
            false => refuse("Unknown graph dependency", &name),
        }
    }

    fn has_callbacks(&self) -> Result<bool> {
        let [bind, optional @ ..] = self.task.fields(["bind", "validateOutput", "reuse"])?;
        Ok(bind.is_function() && optional.iter().all(|it| it.is_undefined() || it.is_function()))
    }
}
