//! The outputs of a Graph's leaves. A leaf that was skipped, or has not finished, has none.

use std::cell::OnceCell;

use crate::agent::plan::Program;
use crate::error::Result;
use crate::runtime::schedule::TaskId;
use crate::value::{Text, Value};

pub enum Outputs {
    ByTask(Vec<OnceCell<Value>>),
    /// The record that a host has when it runs one of `compiled.graphs` itself.
    ById(Value),
}

impl Outputs {
    pub fn has(&self, program: &Program, task: TaskId) -> Result<bool> {
        match self {
            Self::ByTask(outputs) => Ok(outputs[task as usize].get().is_some()),
            Self::ById(record) => record.has_own(&program.task_ids[task as usize]),
        }
    }

    pub fn read(&self, program: &Program, task: TaskId, path: &[Text]) -> Result<Value> {
        match self {
            Self::ByTask(outputs) => {
                outputs[task as usize].get().map_or(Ok(Value::Undefined), |it| it.own_path(path))
            }
            Self::ById(record) => record.own_path_under(&program.task_ids[task as usize], path),
        }
    }
}
