//! Runs an Agent without Node.js, on a Worker that gives its input back.

use std::cell::RefCell;
use std::future::ready;
use std::rc::Rc;

use futures_util::FutureExt;

use crate::agent::Plan;
use crate::agent::run::{Calls, Decision, Evaluation, Execution, Scheduler, perform};
use crate::checkpoint::graph::{INVALID_SET, Tasks, Unit};
use crate::error::{Result, ensure};
use crate::runtime::observer::Observer;
use crate::runtime::schedule::TaskId;
use crate::value::{
    Function, Handle, Host, HostKind, Object, Operand, Pending, Request, Signal, Text, Value,
};

/// A valid definition may loop for ever, and should not take the fuzzer's time.
const MAX_SAVES: usize = 60;

/// Gives the outcome and the saves. The run has checkpoints, so the core keeps the schedule itself.
pub fn run(plan: &Rc<Plan>, resume: Value) -> (Result<Value>, Vec<Value>) {
    let saves = Rc::new(RefCell::new(Vec::new()));
    let saved = saves.clone();
    let save = Function::new(move |[checkpoint]| {
        saved.borrow_mut().push(checkpoint);
        ensure(saved.borrow().len() < MAX_SAVES, "enough")
    });
    let execution = Execution {
        plan: plan.clone(),
        scheduler: Echo { plan: plan.clone(), evaluation: RefCell::default() },
        options: object! {
            "stateCheckpoint" =>
                object! { "id" => "job", "version" => "v1", "save" => save, "resume" => resume },
        },
        bindings: object! {},
        configured_concurrency: Value::Undefined,
        observer: Observer::default(),
    };
    let input = object! { "n" => 2, "text" => "é", "list" => array![1, 2, 3] };
    (execution.run(input).now_or_never().expect("nothing waits"), saves.take())
}

struct Echo {
    plan: Rc<Plan>,
    evaluation: RefCell<Option<Rc<Evaluation>>>,
}

impl Scheduler for Echo {
    async fn run(&self, _: usize, _: u64, _: [Value; 2]) -> Result<Value> {
        unreachable!("a run with checkpoints goes in waves")
    }

    fn tasks(&self, graph: usize) -> Result<(impl Tasks, Value)> {
        let outputs = Rc::new(Outputs::default());
        let results = Value::Host(Handle::new(outputs.clone(), 0, HostKind::PlainObject));
        let evaluation = self.evaluation.borrow().clone().expect("a Graph is running");
        let ids = &self.plan.programs[graph].task_ids;
        Ok((EchoTasks { ids, evaluation, outputs, results: results.clone() }, results))
    }

    fn tasks_finished(&self) -> Result<()> {
        Ok(())
    }

    fn evaluate_with(&self, evaluation: Option<Rc<Evaluation>>) {
        self.evaluation.replace(evaluation);
    }

    async fn on_boundary(&self, _: Value) -> Result<Value> {
        Ok(Value::Undefined)
    }
}

struct EchoTasks<'a> {
    ids: &'a [Text],
    evaluation: Rc<Evaluation>,
    outputs: Rc<Outputs>,
    /// `outputs`, as the core reads them.
    results: Value,
}

impl EchoTasks<'_> {
    fn run(&self, unit: Unit) -> Result<Value> {
        let output = match self.evaluation.decide(unit.task, &self.results)? {
            Decision::Skip => Value::Undefined,
            Decision::Repeat(id) => self.outputs.0.borrow().get(&id).into(),
            Decision::Run => {
                perform(&self.evaluation, unit, &self.results, self).now_or_never().unwrap()?
            }
        };
        if output.is_defined() && unit.element.is_none() {
            self.restore(unit, &output)?;
        }
        Ok(output)
    }
}

impl Tasks for EchoTasks<'_> {
    fn identify(&self, _: &Value, _: &Value) -> Result<()> {
        Ok(())
    }

    fn reserve(&self, _: Vec<TaskId>) -> Result<()> {
        Ok(())
    }

    fn restore(&self, unit: Unit, output: &Value) -> Result<()> {
        ensure(unit.element.is_none(), INVALID_SET)?;
        self.evaluation.check(unit.task, output)?;
        self.outputs.0.borrow_mut().insert(&self.ids[unit.task as usize], output);
        Ok(())
    }

    fn start(&self, unit: Unit) -> Pending {
        ready(self.run(unit)).boxed_local()
    }
}

impl Calls for EchoTasks<'_> {
    async fn call(&self, input: Value, _: Option<usize>, _: u64, _: Option<u64>) -> Result<Value> {
        Ok(input)
    }

    async fn pause(&self, _: f64) -> Result<()> {
        Ok(())
    }
}

/// The outputs by task id. They grow while the core holds them, which only a host's object can.
#[derive(Default)]
struct Outputs(RefCell<Object>);

impl Host for Outputs {
    fn ask(&self, request: Request, operands: &[Operand]) -> Result<Value> {
        let output = |id| Value::from(self.0.borrow().get(id));
        match (request, operands) {
            (Request::HasOwn, [_, Operand::Keys([id])]) => Ok(output(id).is_defined().into()),
            (Request::OwnPath, [_, Operand::Keys([id]), Operand::Path(path)]) => {
                output(id).own_path(path)
            }
            _ => unreachable!("outputs are only read"),
        }
    }

    fn ask_into(&self, _: Request, _: &[Operand], _: &mut [Value]) -> Result<()> {
        unreachable!("outputs are only read")
    }

    fn ask_and_wait(self: Rc<Self>, _: Request, _: &[Operand]) -> Pending {
        unreachable!("outputs are only read")
    }

    fn expect_work(self: Rc<Self>, _: &Signal) -> (Box<dyn Send>, Pending) {
        unreachable!("outputs are only read")
    }

    fn soon(&self, _: Box<dyn FnOnce()>) -> Result<()> {
        unreachable!("outputs are only read")
    }

    fn forget(&self, _: u32) {}
}
