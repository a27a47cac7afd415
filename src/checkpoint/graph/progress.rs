//! What a Graph's checkpoint says.

use std::collections::{BTreeMap, BTreeSet};

use super::{CheckpointedGraph, Unit};
use crate::checkpoint::Json;
use crate::error::Result;
use crate::runtime::schedule::TaskId;
use crate::value::id::uuid;
use crate::value::{Text, Value};

pub struct Progress<'a> {
    task_ids: &'a [Text],
    pub run_id: Json,
    pub execution_id: Json,
    graph_hash: Json,
    input_hash: Json,
    /// Restored tasks, then the others in order of completion.
    pub outputs: Vec<(Text, Json)>,
    /// The finished elements of tasks that have not finished. They are stored among the outputs.
    pub elements: BTreeMap<Unit, Json>,
    uncertain: Vec<Unit>,
    pub skipped: Vec<Text>,
    /// An approved call stays listed until it is announced, so a crash loses only the approval.
    pub suspended: BTreeMap<Unit, Suspended>,
}

pub struct Suspended {
    /// `{ id, node, input }`
    pub call: Json,
    pub is_approved: bool,
}

impl<'a> Progress<'a> {
    /// The ids of a `stored` state beat the options, so that operation ids survive a restart.
    pub fn new(graph: &CheckpointedGraph<'a>, input_hash: Text, stored: &Value) -> Result<Self> {
        let [run_id, execution_id] = stored.fields(["runId", "executionId"])?;
        let run_id =
            run_id.present().or(graph.run_id.present()).cloned().unwrap_or_else(|| uuid().into());
        let execution_id =
            execution_id.present().or(graph.execution_id.present()).unwrap_or(&run_id);
        Ok(Self {
            task_ids: graph.task_ids,
            execution_id: Json::capture(execution_id)?,
            run_id: Json::capture(&run_id)?,
            graph_hash: (&graph.graph_hash).into(),
            input_hash: (&input_hash).into(),
            outputs: Vec::new(),
            elements: BTreeMap::new(),
            uncertain: Vec::new(),
            skipped: Vec::new(),
            suspended: BTreeMap::new(),
        })
    }

    pub fn id_of(&self, unit: Unit) -> Text {
        let id = &self.task_ids[unit.task as usize];
        unit.element.map_or_else(|| id.clone(), |element| format!("{id}[{element}]").into())
    }

    pub fn suspend(&mut self, unit: Unit, call: Json) {
        self.suspended.insert(unit, Suspended { call, is_approved: false });
    }

    pub fn announce(&mut self, wave: &[Unit]) {
        wave.iter().for_each(|unit| drop(self.suspended.remove(unit)));
        self.uncertain = wave.to_vec();
    }

    /// Each output is read once, here. Later saves reuse its copy and its text.
    pub fn confirm(&mut self, outputs: &[(Unit, Value)]) -> Result<()> {
        for (unit, output) in outputs {
            let copy = Json::capture(output.defined().unwrap_or(&Value::Null))?;
            if unit.element.is_some() {
                self.elements.insert(*unit, copy);
                continue;
            }
            let id = self.id_of(*unit);
            self.skipped.extend(output.is_undefined().then(|| id.clone()));
            self.outputs.push((id, copy));
        }
        let confirmed: BTreeSet<_> = outputs.iter().map(|(unit, _)| unit).collect();
        self.uncertain.retain(|unit| !confirmed.contains(unit));
        Ok(())
    }

    pub fn elements_of(&self, task: TaskId) -> impl Iterator<Item = &Json> {
        self.elements.range(Unit::from(task)..Unit::from(task + 1)).map(|(_, output)| output)
    }

    /// Replaces a task's elements by its output, the list of them, and gives that.
    pub fn gather(&mut self, task: TaskId) -> Result<Value> {
        let list: Value = self.elements_of(task).map(|output| &output.value).collect();
        self.elements.retain(|unit, _| unit.task != task);
        self.confirm(&[(task.into(), list.clone())]).map(|()| list)
    }

    pub fn to_json(&self) -> Result<Json> {
        let tasks = self.outputs.iter().map(|(id, output)| (id.clone(), output));
        let elements = self.elements.iter().map(|(unit, output)| (self.id_of(*unit), output));
        let outputs = Json::object(tasks.chain(elements));
        let uncertain =
            Json::capture(&self.uncertain.iter().map(|&unit| self.id_of(unit)).collect())?;
        let skipped = Json::capture(&self.skipped.iter().collect())?;
        let suspended = Json::capture(&self.suspended.values().map(|it| &it.call.value).collect())?;
        let always = [
            ("runId", &self.run_id),
            ("executionId", &self.execution_id),
            ("graphHash", &self.graph_hash),
            ("inputHash", &self.input_hash),
            ("outputs", &outputs),
            ("uncertain", &uncertain),
        ];
        let unless_empty = [("skipped", &skipped), ("suspended", &suspended)];
        let fields = always
            .into_iter()
            .chain(unless_empty.into_iter().filter(|(_, it)| it.value != array![]));
        Ok(Json::object(fields.map(|(key, field)| (key.into(), field))))
    }
}
