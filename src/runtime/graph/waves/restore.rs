//! The start of a checkpointed Graph run: checking `resume`, and taking over what it says.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use super::{WaveSetup, Waves};
use crate::checkpoint::{Envelope, GraphState, INVALID_SET, Json};
use crate::error::{Error, Result, ensure};
use crate::runtime::graph::CallId;
use crate::runtime::graph::composite::SEPARATOR;
use crate::runtime::recovery::{Decision, is_uncertain};
use crate::runtime::schedule::{Schedule, TaskId, Topology};
use crate::value::id::uuid;
use crate::value::{Object, Text, Value};

type Find<'a> = &'a dyn Fn(&str) -> Option<CallId>;

impl<'a> Waves<'a> {
    /// Makes the first save, and gives the schedule of what is left to run.
    pub async fn open(
        setup: WaveSetup<'a>,
        topology: Topology,
        concurrency: u64,
    ) -> Result<(Self, Schedule)> {
        setup.signal.check()?;
        let input_hash = Json::capture(setup.input)?.digest();
        let mut waves =
            Self { setup, fixed: Vec::new(), ids: Default::default(), state: RefCell::default() };
        let schedule = match waves.setup.resume.present() {
            None => {
                waves.identify(&input_hash, Default::default())?;
                Schedule::new(topology, concurrency)
            }
            Some(resume) => {
                let envelope = Envelope::open(resume, &waves.scope(), &waves.setup.version)?;
                let state = GraphState::read(&envelope.state.value)?;
                let is_same =
                    waves.is_same_graph(&state) && state.input_hash == (&input_hash).into();
                ensure(is_same, "Graph checkpoint is incompatible")?;
                waves.identify(&input_hash, [state.run_id.clone(), state.execution_id.clone()])?;
                waves.report("checkpoint.restored", &envelope)?;
                waves.restore(state, topology, concurrency)?
            }
        };
        waves.save().await?;
        Ok((waves, schedule))
    }

    fn is_same_graph(&self, state: &GraphState) -> bool {
        let identity = &self.setup.identity;
        match state.definition_hash.defined() {
            Some(hash) => *hash == identity.definition_hash.as_ref().into(),
            None => identity.is_of_agent || state.graph_hash == (&identity.graph_hash).into(),
        }
    }

    /// The `stored` ids beat the options, so that operation ids survive a restart.
    fn identify(&mut self, input_hash: &Text, stored: [Value; 2]) -> Result<()> {
        let WaveSetup { ids, identity, .. } = &self.setup;
        let id = |at: usize| stored[at].present().or(ids[at].present()).cloned();
        let run_id = id(0).unwrap_or_else(|| uuid().into());
        let execution_id = id(1).unwrap_or_else(|| run_id.clone());
        self.fixed = vec![
            ("runId", Json::capture(&run_id)?),
            ("executionId", Json::capture(&execution_id)?),
            ("graphHash", (&identity.graph_hash).into()),
            ("inputHash", input_hash.into()),
        ];
        self.fixed
            .extend(identity.definition_hash.as_ref().map(|it| ("definitionHash", it.into())));
        self.ids = [run_id, execution_id];
        Ok(())
    }

    fn restore(&self, state: GraphState, topology: Topology, concurrency: u64) -> Result<Schedule> {
        let WaveSetup { tasks, task_ids, resume, .. } = &self.setup;
        let by_id: HashMap<&str, TaskId> = task_ids.iter().map(Text::as_str).zip(0..).collect();
        let find = |name: &str| match tasks.composed().filter(|_| name.contains(SEPARATOR)) {
            Some(composed) => Some(composed.named(name)),
            None => CallId::named(name, |id| by_id.get(id).copied()),
        };
        let is_idempotent = |id: &Text| {
            state.repeatable.contains(id)
                || find(id).is_some_and(|it| tasks.policy(it.task).is_idempotent)
        };
        if state.uncertain.iter().any(|id| is_uncertain(true, is_idempotent(id))) {
            return Err(Error::detailed("UncertainGraphCheckpointError", "", resume.clone()));
        }

        let mut outputs = state.outputs.ok_or_else(|| Error::new(INVALID_SET))?;
        let is_skip =
            |id: &Text| by_id.contains_key(&**id) && outputs.get(id) == Some(&Value::Null);
        ensure(state.skipped.iter().all(is_skip), "Graph checkpoint has an invalid skipped node")?;
        let skipped: HashSet<_> = state.skipped.iter().collect();
        self.state.borrow_mut().approved =
            state.approved.iter().filter_map(|it| find(it)).collect();
        for pending in &state.suspended {
            self.answer(pending, &find, &mut outputs)?;
        }

        let finished: Vec<bool> = task_ids.iter().map(|id| outputs.contains_key(id)).collect();
        let schedule = Schedule::resume(topology, concurrency, &finished);
        let schedule = schedule.ok_or_else(|| Error::new(INVALID_SET))?;
        let mut restored = Vec::new();
        for (id, output) in outputs.iter() {
            let call =
                find(id).filter(|it| it.element.is_none() || tasks.policy(it.task).has_elements);
            let call = call.ok_or_else(|| Error::new(INVALID_SET))?;
            let output = (!skipped.contains(id)).then_some(output);
            self.keep(call, output)?;
            restored.extend(output.map(|output| (call, output.clone())));
        }
        self.state.borrow_mut().settled.clear();
        // The result lists outputs as they were stored, but they are validated as declared.
        for (call, output) in restored.iter().filter(|(call, _)| call.element.is_none()) {
            tasks.keep(call.task, output.clone(), false)?;
        }
        restored.sort_by_key(|(call, _)| *call);
        restored.iter().try_for_each(|(call, output)| tasks.check(*call, output))?;
        Ok(schedule)
    }

    /// Applies the host's answer to a suspended call. Without one it stays suspended.
    fn answer(&self, pending: &Value, find: Find, outputs: &mut Object) -> Result<()> {
        let id = pending.get("id")?.to_js_string()?;
        let invalid = || Error::new("Graph checkpoint has an invalid suspended node");
        let call = find(&id).ok_or_else(invalid)?;
        let answer = self.setup.approvals.own_path(std::slice::from_ref(&id))?;
        match answer.defined().map(|it| Decision::of_approval(pending, it)).transpose()? {
            Some(Decision::Output(output)) => outputs.insert(id, output),
            decision => {
                self.hold(call, pending)?;
                self.state.borrow_mut().approved.extend(decision.map(|_| call));
            }
        }
        Ok(())
    }
}
