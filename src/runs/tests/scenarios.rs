//! Whatever the order, the failures and the crashes, a run ends with the result of a plain one, and
//! no effect is lost or doubled.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use super::host::ScriptedHost;
use super::memory::{Disk, MemoryStorage};
use super::world::World;
use crate::agent::Plan;
use crate::agent::compile::compile;
use crate::agent::run::{AgentRun, RunOptions};
use crate::error::{Error, Result};
use crate::runs::entry::Entry;
use crate::runs::{Advance, Store};
use crate::runtime::loops::run_id;
use crate::runtime::observer::Observer;
use crate::runtime::reconcile::reconcile_agent;
use crate::value::{Function, Object, Text, Value, json};

const ID: &str = "r";

/// Two iterations of a random Graph, in which each call is given all that it depends on.
fn random_plan(seed: u64) -> Rc<Plan> {
    let mut random = fastrand::Rng::with_seed(seed);
    let reference = |path: &str| object! { "$ref" => path };
    let mut node = |number: usize| {
        let earlier = (0..number).filter(|_| random.u8(..3) == 0);
        let dependencies: Vec<_> = earlier.map(|it| format!("n{it}")).collect();
        let (is_tool, fans_out, is_idempotent) =
            (random.u8(..4) == 0, random.u8(..3) == 0, random.u8(..3) == 0);
        let reads = dependencies.iter().map(|id| reference(&format!("nodes.{id}")));
        let own = [number.into(), reference("input")]
            .into_iter()
            .chain(fans_out.then(|| reference("item")));
        object! {
            "id" => format!("n{number}"),
            "type" => if is_tool { "INTERACTION.ACT.TOOL" } else { "T.WORK" },
            "dependsOn" => Value::from_iter(dependencies.iter().map(String::as_str)),
            "input" => Value::from_iter(own.chain(reads)),
            "idempotent" => is_idempotent,
            "retry" =>? is_idempotent.then(|| object! { "maxAttempts" => 2 }),
            "forEach" =>? fans_out.then(|| object! { "items" => array![1, 2, 3], "concurrency" => 2 }),
        }
    };
    let nodes: Value = (0..5).map(&mut node).collect();
    let outer = r#"{ "entry": "s", "maxIterations": 2, "state": { "n": 0, "last": null }, "steps": { "s": {
        "graph": "main", "input": { "$ref": "state" },
        "assign": { "n": { "$op": "add", "args": [{ "$ref": "state.n" }, 1] }, "last": { "$ref": "result" } },
        "transitions": [{ "when": { "$op": "eq", "args": [{ "$ref": "state.n" }, 2] }, "end": "done" }, { "next": "s" }]
    } } }"#;
    let graphs = object! { "main" => object! { "nodes" => nodes } };
    let definition = object! { "version" => 1, "id" => "a", "graphs" => graphs, "loop" => json::parse(outer).unwrap() };
    compile(&definition).unwrap().into()
}

struct Scenario<'a> {
    world: &'a World,
    plan: Rc<Plan>,
    host: ScriptedHost<'a>,
}

impl<'a> Scenario<'a> {
    fn new(world: &'a World, plan: &Rc<Plan>) -> Self {
        Self { world, plan: plan.clone(), host: ScriptedHost::new(world, plan) }
    }

    fn agent<'b>(&'b self, options: &'b RunOptions) -> AgentRun<'b, ScriptedHost<'a>> {
        AgentRun { plan: self.plan.clone(), dispatch: &self.host, options, lends_to: None }
    }

    async fn run(&self, options: Value) -> Result<Value> {
        let options = RunOptions::read(options, Value::Undefined)?;
        self.agent(&options).run(Value::Null, &object! {}, &Observer::default()).await
    }

    fn run_plain(&self) -> Value {
        let approve = Function::new(|[_]| Ok(true));
        self.world
            .finish(self.run(object! { "executionId" => ID, "onApproval" => approve }))
            .unwrap()
    }

    /// What somebody who can read the ledger says of an uncertain call.
    fn resolve(&self, iteration: &Value, id: &str) -> Value {
        let run_id = run_id(&ID.into(), iteration.as_integer().unwrap() as u64).unwrap();
        let place = (run_id.to_js_string().unwrap(), id.split('@').next().unwrap().into());
        match self.host.ledger.borrow().get(&place) {
            Some(effect) => object! { "output" => &effect.output },
            None => object! { "retry" => true },
        }
    }

    fn assert_same_effects(&self, plain: &Self) {
        let (ledger, expected) = (self.host.ledger.borrow(), plain.host.ledger.borrow());
        assert_eq!(ledger.keys().collect::<HashSet<_>>(), expected.keys().collect());
        for (place, effect) in ledger.iter() {
            assert!(effect.count == 1 || effect.is_idempotent, "{place:?} was doubled");
            assert_eq!(effect.output, expected[place].output);
        }
    }

    /// Each life is a process of its own, which answers some of the calls that wait. It crashes after
    /// as many turns as `lives` gives. Tells whether one did.
    fn run_stored(
        &self,
        disk: &RefCell<Disk>,
        mut lives: impl Iterator<Item = usize>,
    ) -> (Value, bool) {
        let (mut answered, mut has_crashed) = (HashSet::new(), false);
        for _ in 0..500 {
            let storage = MemoryStorage::open(self.world, disk);
            let store = &Store { storage: &storage, anchor: &Value::Undefined };
            let run = self.world.finish(store.get(&ID.into())).ok();
            let options =
                run.as_ref().map_or(object! { "id" => ID }, |it| self.answers(it, &mut answered));
            let options = RunOptions::read(options, Value::Undefined).unwrap();
            let advance = Advance { store, agent: self.agent(&options), preflight: &|| Ok(()) };
            let work = async {
                if run.is_some() {
                    advance.resume(&ID.into()).await
                } else {
                    advance.run(&Value::Null).await
                }
            };
            match self.world.run_for(lives.next().unwrap_or(usize::MAX), work) {
                Some(Ok(result)) => {
                    let replay = self.world.finish(store.replay(&ID.into(), None)).unwrap();
                    assert_eq!(
                        replay.fields(["difference", "result"]),
                        Ok([().into(), result.clone()])
                    );
                    return (result, has_crashed);
                }
                Some(Err(error)) => assert_expected(&error),
                None => has_crashed = true,
            }
        }
        panic!("the run does not end");
    }

    /// `decided` are the ids that the store has confirmed, which must never wait again.
    fn answers(&self, run: &Value, decided: &mut HashSet<Text>) -> Value {
        let list = |key| run.get(key).unwrap().items().unwrap().unwrap_or_default();
        decided.extend(list("decided").iter().filter_map(Value::as_text));
        let some = |key| {
            let ids: Vec<_> =
                list(key).iter().map(|it| it.get("id").unwrap().as_text().unwrap()).collect();
            assert!(ids.iter().all(|id| !decided.contains(id)), "{ids:?} were decided");
            ids.into_iter().filter(|_| !self.world.one_in(3))
        };
        let iteration = run.get("iteration").unwrap();
        object! {
            "approvals" => Object::from_iter(some("suspended").map(|id| (id, true))),
            "resolutions" => Object::from_iter(some("uncertain").map(|id| (id.clone(), self.resolve(&iteration, &id)))),
        }
    }

    fn run_in_waves(&self, mut lives: impl Iterator<Item = usize>) -> Value {
        let saved = Rc::new(RefCell::new(Value::Undefined));
        for _ in 0..500 {
            let last = saved.borrow().clone();
            let state = last.get("state").unwrap();
            let graph = state.get("graphCheckpoint").unwrap().get("state").unwrap();
            let list = |key| graph.get(key).unwrap().items().unwrap().unwrap_or_default();
            let iteration = state.get("iteration").unwrap();
            let resolve = |id: Text| (id.clone(), self.resolve(&iteration, &id));
            let resolutions =
                Object::from_iter(list("uncertain").iter().filter_map(Value::as_text).map(resolve));
            let resume = last
                .defined()
                .map(|it| reconcile_agent(it, &resolutions.into(), &().into()).unwrap());
            let approve = |call: &Value| (call.get("id").unwrap().as_text().unwrap(), true);
            let approvals = Object::from_iter(list("suspended").iter().map(approve));
            let keep = saved.clone();
            let save = Function::new(move |[checkpoint]| {
                keep.replace(checkpoint);
                Ok(())
            });
            let saves =
                object! { "id" => ID, "version" => "1", "save" => save, "resume" => resume };
            let work = self.run(object! { "stateCheckpoint" => saves, "approvals" => approvals });
            match self.world.run_for(lives.next().unwrap_or(usize::MAX), work) {
                Some(Ok(result)) => return result,
                Some(Err(error)) => assert_expected(&error),
                None => {}
            }
        }
        panic!("the run does not end");
    }
}

fn assert_expected(error: &Error) {
    let it = error.describe().unwrap();
    let waits = ["AgentSuspendedError", "UncertainGraphCheckpointError"].contains(&&*it.class);
    assert!(waits || it.message == "No reply", "{error:?}");
}

/// No call is made before its entry is on disk.
fn assert_has_started(disk: &RefCell<Disk>, node_id: &Text) {
    let disk = disk.borrow();
    let entries = disk.runs.values().flat_map(|run| run.entries.iter().rev());
    let last = entries.map(|it| Entry::read(it).unwrap()).find_map(|entry| match entry {
        Entry::Started { call, .. } if call.node_id == *node_id => Some(true),
        Entry::Ended { call, .. } if call.node_id == *node_id => Some(false),
        _ => None,
    });
    assert_eq!(last, Some(true), "{node_id} has no open entry");
}

#[test]
fn the_order_of_completions_does_not_change_the_result() {
    for seed in 0..40 {
        let (plan, worlds) = (random_plan(seed), [World::new(seed), World::new(!seed)]);
        let [one, other] = worlds.each_ref().map(|world| Scenario::new(world, &plan));
        assert_eq!(one.run_plain(), other.run_plain());
        one.assert_same_effects(&other);
    }
}

#[test]
fn a_stored_run_survives_a_crash_before_and_after_each_write_and_each_effect() {
    for seed in 0..2 {
        let (plan, world) = (random_plan(seed), World::new(seed));
        let plain = Scenario::new(&world, &plan);
        let expected = plain.run_plain();
        // Approvals end a life too, so each of the first few is cut at every turn.
        for life in 0..3 {
            for turns in 0.. {
                let (world, disk) = (World::new(seed), RefCell::default());
                let mut stored = Scenario::new(&world, &plan);
                stored.host.on_call = Box::new(|id| assert_has_started(&disk, id));
                let lives = std::iter::repeat_n(usize::MAX, life).chain([turns]);
                let (result, has_crashed) = stored.run_stored(&disk, lives);
                assert_eq!(result, expected);
                stored.assert_same_effects(&plain);
                if !has_crashed {
                    break;
                }
            }
        }
    }
}

#[test]
fn a_run_survives_failures_and_crashes_together_stored_or_in_waves() {
    for seed in 0..60 {
        let (plan, world, disk) = (random_plan(seed), World::new(seed), RefCell::default());
        let [plain, mut stored, saved] = [(); 3].map(|()| Scenario::new(&world, &plan));
        let expected = plain.run_plain();
        let lives = || (0..8).map(move |life| fastrand::Rng::with_seed(seed + life).usize(..40));
        stored.host.on_call = Box::new(|id| assert_has_started(&disk, id));
        stored.host.failure_odds.set(Some(12));
        saved.host.failure_odds.set(Some(12));
        assert_eq!(stored.run_stored(&disk, lives()).0, expected);
        assert_eq!(saved.run_in_waves(lives()), expected);
        stored.assert_same_effects(&plain);
        saved.assert_same_effects(&plain);
    }
}
