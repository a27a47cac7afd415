//! Where a stored run stands, by its checkpoint and its journal together.
//!
//! A checkpoint lists a whole wave as uncertain. The journal knows more: no call is made before its
//! entry is on disk, so a Node without one never began, and one whose entry has finished is done.

use std::collections::HashMap;

use rusqlite::Connection;

use super::rows::Rows;
use super::{CHECKPOINT_VERSION, corrupt, invalid, journal, tables};
use crate::agent::compile::compile;
use crate::backends::sqlite::failure::Outcome;
use crate::checkpoint::reconcile::reconcile;
use crate::checkpoint::{Envelope, Json};
use crate::error::{Error, Result};
use crate::runtime::observer::Observer;
use crate::value::{Object, Text, Value};
use crate::workers::interaction;

/// What has to be read at one moment.
pub struct Stored {
    run: Rows,
    /// Of the Graph that was running.
    outcomes: Rows,
    /// Of the last boundary.
    update: Rows,
}

impl Stored {
    pub fn read(connection: &Connection, run: i64) -> Outcome<Self> {
        let iteration = tables::iteration(connection, run)?;
        Ok(Self {
            run: tables::run(connection, run)?,
            outcomes: journal::outcomes(connection, run, iteration)?,
            update: tables::updates(connection, run, iteration)?,
        })
    }

    pub fn result(&self) -> Result<Value> {
        self.run.get(0, "result")
    }
}

pub struct Standing {
    /// A `Run`, but for its two lists.
    pub run: Value,
    /// What a fork has changed in the state, while the run is still at that boundary.
    pub update: Value,
    checkpoint: Value,
    /// The checkpoint of the Graph that was running, if one was.
    graph: Value,
    /// The resolutions that need nobody's decision.
    settled: Object,
    /// By id, the calls that do, each `{ id, node, input }`.
    uncertain: Object,
}

impl Standing {
    pub fn of(stored: &Stored) -> Result<Self> {
        let mut run = stored.run.object(0)?;
        let checkpoint = run.remove("checkpoint").unwrap_or_default();
        let [phase, graph] = checkpoint.get("state")?.fields(["phase", "graphCheckpoint"])?;
        let update = (phase == "boundary".into()).then(|| stored.update.get(0, "update"));
        let update = update.transpose()?.into();
        let (settled, uncertain) = Default::default();
        let mut standing = Self { run: run.into(), update, checkpoint, graph, settled, uncertain };
        let announced = standing.graph.get("state")?.get("uncertain")?.items()?.unwrap_or_default();
        if !announced.is_empty() {
            standing.settle(&announced, &stored.outcomes)?;
        }
        Ok(standing)
    }

    fn settle(&mut self, announced: &[Value], outcomes: &Rows) -> Result<()> {
        let entry = |row| Ok((outcomes.get(row, "nodeId")?.to_js_string()?, row));
        let rows = (0..outcomes.len()).map(entry).collect::<Result<HashMap<_, _>>>()?;
        let idempotent = self.idempotence()?;
        for id in announced.iter().filter_map(Value::as_text) {
            let leaf = idempotent.get(&id).or_else(|| idempotent.get(id.rsplit_once('[')?.0));
            match rows.get(&id) {
                Some(&row) if outcomes.get(row, "status")? == "finished".into() => {
                    self.settled.insert(id, object! { "output" => outcomes.get(row, "output")? });
                }
                Some(&row) if leaf != Some(&true) && !never_began(outcomes, row)? => {
                    let (node, input) = (outcomes.get(row, "node")?, outcomes.get(row, "input")?);
                    let call = object! { "id" => &id, "node" => node, "input" =>? input };
                    self.uncertain.insert(id, call);
                }
                _ => self.settled.insert(id, object! { "retry" => true }),
            }
        }
        Ok(())
    }

    /// For each leaf of the running Graph, whether it is `idempotent`.
    fn idempotence(&self) -> Result<HashMap<Text, bool>> {
        let plan = compile(&self.run.get("definition")?)?;
        let graph = plan.graphs.get_index_of(&self.graph_id()?).ok_or_else(corrupt)?;
        let leaves = plan.programs[graph].task_ids.iter().zip(0..);
        Ok(leaves
            .map(|(id, task)| (id.clone(), plan.invocation(graph, task).is_idempotent))
            .collect())
    }

    fn graph_id(&self) -> Result<Text> {
        let scope = self.graph.get("scope")?.as_text().unwrap_or_default();
        Ok(scope.strip_prefix("graph:").unwrap_or_default().into())
    }

    pub fn suspended(&self) -> Result<Vec<Value>> {
        Ok(self.graph.get("state")?.get("suspended")?.items()?.unwrap_or_default().to_vec())
    }

    /// The `Run`.
    pub fn to_value(&self) -> Result<Value> {
        // The calls of a live run are not waiting for anybody.
        let is_running = self.run.get("status")? == "running".into();
        let uncertain: Value = self.uncertain.values().filter(|_| !is_running).collect();
        self.run.spread(&object! { "suspended" => self.suspended()?, "uncertain" => uncertain })
    }

    /// The checkpoint to go on from. Fails unless `resolutions` decides just the uncertain calls.
    pub fn resume(&self, resolutions: &Value) -> Result<Value> {
        let mut all = self.settled.clone();
        let decided = match resolutions.present() {
            Some(it) => it.entries()?.ok_or_else(|| invalid("resolutions must be an object"))?,
            None => Default::default(),
        };
        for (id, resolution) in decided.iter() {
            if !self.uncertain.contains_key(id) {
                return Err(invalid(format!("The call {id} is not uncertain")).into());
            }
            all.insert(id, resolution);
        }
        if self.graph.is_undefined() {
            return Ok(self.checkpoint.clone());
        }
        let graph = reconcile(&self.graph, &all.into(), &Observer::default())?;
        if decided.len() < self.uncertain.len() {
            return Err(Error::detailed("UncertainGraphCheckpointError", "", graph));
        }
        let progress =
            self.checkpoint.get("state")?.spread(&object! { "graphCheckpoint" => graph })?;
        seal(&self.run.get("id")?, &progress)
    }

    /// The calls for which the host gives an output, each as the event that tells of it.
    pub fn answers(&self, resolutions: &Value, approvals: &Value) -> Result<Vec<Value>> {
        let uncertain = self.uncertain.values().map(|call| (call.clone(), resolutions));
        let suspended = self.suspended()?.into_iter().map(|call| (call, approvals));
        let mut events = Vec::new();
        for (call, decisions) in uncertain.chain(suspended) {
            let id = call.get("id")?.to_js_string()?;
            let output = decisions.own_path(std::slice::from_ref(&id))?.get("output")?;
            if output.is_defined() {
                let (graph, output) = (self.graph_id()?, Json::capture(&output)?.value);
                let rest = object! { "graphId" => graph, "nodeId" => id, "output" => output };
                events.push(call.spread(&rest)?);
            }
        }
        Ok(events)
    }
}

/// A call that failed may have had its effect, unless its tool or server was denied or missing.
fn never_began(calls: &Rows, row: usize) -> Result<bool> {
    let node = calls.get(row, "node")?.to_js_string()?;
    interaction::is_refusal(&node, &calls.get(row, "input")?, &calls.get(row, "error")?)
}

pub fn scope_of(id: &Value) -> Result<Value> {
    Ok(format!("agent:{}", id.to_js_string()?).into())
}

/// The checkpoint of the run `id` whose state is `progress`.
pub fn seal(id: &Value, progress: &Value) -> Result<Value> {
    let version = CHECKPOINT_VERSION.into();
    Ok(Envelope::seal(&scope_of(id)?, &version, || Json::capture(progress))?.to_value())
}
