//! Checking a Graph's stored checkpoint, and taking over what it says.

use std::collections::HashMap;
use std::rc::Rc;

use super::progress::{Progress, Suspended};
use super::{CheckpointedGraph, Tasks, Unit};
use crate::checkpoint::{Envelope, Json};
use crate::error::{Error, Result, ensure};
use crate::runtime::schedule::{Schedule, TaskId, Topology};
use crate::value::{Object, Text, Value};

pub const INVALID_SET: &str = "Graph checkpoint has an invalid completed dependency set";

/// Finds units by their ids.
struct Units<'a>(HashMap<&'a str, TaskId>);

impl Units<'_> {
    fn find(&self, id: &str) -> Option<Unit> {
        if let Some(&task) = self.0.get(id) {
            return Some(task.into());
        }
        let (id, element) = id.strip_suffix(']')?.rsplit_once('[')?;
        Some(Unit { task: *self.0.get(id)?, element: Some(element.parse().ok()?) })
    }
}

impl<'a> CheckpointedGraph<'a> {
    pub(super) fn restore(
        &self,
        resume: &Value,
        input_hash: Text,
        tasks: &impl Tasks,
    ) -> Result<(Progress<'a>, Schedule)> {
        let envelope = Envelope::open(resume, &self.scope(), &self.version)?;
        let state = &envelope.state.value;
        let [graph_hash, stored_input_hash, outputs, uncertain, skipped, suspended] = state
            .fields(["graphHash", "inputHash", "outputs", "uncertain", "skipped", "suspended"])?;
        let is_same_graph = self.is_pinned_by_version || graph_hash == (&self.graph_hash).into();
        let is_same_input = stored_input_hash == (&input_hash).into();
        ensure(is_same_graph && is_same_input, "Graph checkpoint is incompatible")?;

        let mut progress = Progress::new(self, input_hash, state)?;
        self.report("checkpoint.restored", &envelope, &progress)?;
        let units = Units(self.task_ids.iter().map(Text::as_str).zip(0..).collect());
        let may_repeat = |id: &Value| {
            id.as_text()
                .and_then(|id| units.find(&id))
                .is_some_and(|it| tasks.is_idempotent(it.task))
        };
        if !uncertain.items()?.unwrap_or_default().iter().all(may_repeat) {
            return Err(Error::detailed("UncertainGraphCheckpointError", "", resume.clone()));
        }

        let mut outputs =
            Rc::unwrap_or_clone(outputs.entries()?.ok_or_else(|| Error::new(INVALID_SET))?);
        let mut is_skipped = vec![false; self.task_ids.len()];
        for id in skipped.items()?.unwrap_or_default().iter() {
            let id = id.as_text().filter(|id| outputs.get(id) == Some(&Value::Null));
            let task = id.and_then(|id| units.0.get(id.as_str()).copied());
            let task =
                task.ok_or_else(|| Error::new("Graph checkpoint has an invalid skipped node"))?;
            is_skipped[task as usize] = true;
            progress.skipped.push(progress.id_of(task.into()));
        }
        for call in suspended.items()?.unwrap_or_default().iter() {
            self.answer(call, &units, &mut progress, &mut outputs)?;
        }

        let finished: Vec<bool> = self.task_ids.iter().map(|id| outputs.contains_key(id)).collect();
        let schedule =
            Schedule::resume(Topology::decode(self.topology), self.concurrency, &finished);
        let stored = outputs.iter().map(|(id, output)| Some((units.find(id)?, output.clone())));
        let (Some(schedule), Some(mut stored)) = (schedule, stored.collect::<Option<Vec<_>>>())
        else {
            return Err(Error::new(INVALID_SET));
        };
        progress.confirm(&stored)?;
        // The result lists outputs as they were stored, but they are validated as declared.
        let restored = stored
            .iter()
            .filter(|(unit, _)| unit.element.is_none() && !is_skipped[unit.task as usize]);
        tasks.reserve(restored.map(|(unit, _)| unit.task).collect())?;
        stored.sort_by_key(|(unit, _)| *unit);
        for (unit, output) in stored.iter().filter(|(unit, _)| !is_skipped[unit.task as usize]) {
            tasks.restore(*unit, output)?;
        }
        Ok((progress, schedule))
    }

    /// Applies the host's answer to a suspended call. Without one it stays suspended.
    fn answer(
        &self,
        call: &Value,
        units: &Units,
        progress: &mut Progress,
        outputs: &mut Object,
    ) -> Result<()> {
        let id = call.get("id")?.to_js_string()?;
        let unit = units
            .find(&id)
            .ok_or_else(|| Error::new("Graph checkpoint has an invalid suspended node"))?;
        let is_approved = match self.screening.approvals.own_path(std::slice::from_ref(&id))? {
            Value::Undefined => false,
            Value::Bool(true) => true,
            Value::Bool(false) => {
                return Err(Error::coded(
                    "Error",
                    "NODE_REFUSED",
                    format!("Node was refused: {id}"),
                ));
            }
            answer => {
                let output = answer.get("output")?;
                ensure(
                    output.is_defined(),
                    &format!("An approval must be true, false or {{ output }}: {id}"),
                )?;
                outputs.insert(id, Json::capture(&output)?.value);
                return Ok(());
            }
        };
        progress.suspended.insert(unit, Suspended { call: Json::capture(call)?, is_approved });
        Ok(())
    }
}
