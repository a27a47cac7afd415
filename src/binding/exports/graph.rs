//! Graphs that are built in code, and the idempotency keys of tasks.

use crate::binding::driver::internal;
use crate::binding::export::Argument;
use crate::error::Result;
use crate::runtime::code_graph::{self, NewTask, TaskOrigin};
use crate::runtime::idempotency;
use crate::value::{Text, Value};

exports![check_id, check_task, idempotency_key];

impl Argument for TaskOrigin {
    fn convert(value: Value) -> Result<Self> {
        Self::from_repr(usize::convert(value)?).ok_or_else(|| internal("a task has no origin"))
    }
}

fn check_id(id: Value) -> Result<()> {
    code_graph::check_id(&id)
}

fn check_task(
    origin: TaskOrigin,
    task: Value,
    id: Value,
    is_id_taken: bool,
    missing_dependency: Option<usize>,
) -> Result<()> {
    NewTask { origin, task, id, is_id_taken, missing_dependency }.check()
}

fn idempotency_key(execution: Value, label: Value) -> Result<Text> {
    idempotency::key(&execution, label)
}
