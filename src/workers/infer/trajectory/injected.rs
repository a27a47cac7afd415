//! A strategy that the host wrote. Unlike a built-in one, all that it passes is checked.

use std::rc::Rc;

use super::state::{Trace, Trajectory};
use crate::error::Result;
use crate::value::{Function, Text, Value};
use crate::workers::infer::check::INPUT;
use crate::workers::infer::deliberate::Question;
use crate::workers::infer::input::Message;

pub async fn run(trajectory: &Rc<Trajectory>, strategy: Value, input: Value) -> Result<Value> {
    let [for_sample, for_deliberate, for_step] = [(); 3].map(|()| trajectory.clone());
    // The judge sees the strategy's own array, with whatever the strategy adds to it.
    let task = trajectory.call.host.adopt(trajectory.base.clone().into())?;
    let context = object! {
        "input" => input,
        "messages" => &task,
        "sample" => Function::task(move |it| sample(for_sample.clone(), it)),
        "deliberate" => Function::task(move |it| deliberate(for_deliberate.clone(), task.clone(), it)),
        "step" => Function::new(move |[step]| Ok(for_step.record(&step)?.1)),
    };
    let returned = trajectory.call.host.call_method_async("runStrategy", &[strategy, context]);
    let result = Message::read(INPUT, &returned.await?)?;
    INPUT.ensure(result.role == "assistant", "Strategy must return an assistant message")?;
    Ok(result.value)
}

async fn sample(trajectory: Rc<Trajectory>, [messages, trace]: [Value; 2]) -> Result<Value> {
    trajectory.check_budgets()?;
    Message::check_some(&messages)?;
    let (reply, step) = trajectory.sample(messages, read_trace(&trace)?).await?;
    with_step(&reply.output(), step)
}

async fn deliberate(
    trajectory: Rc<Trajectory>,
    task: Value,
    [candidates, mode, options]: [Value; 3],
) -> Result<Value> {
    let count = options.get("selectCount")?;
    let question = Question::read(&trajectory.call.setup, candidates, &mode, &count)?;
    let (verdict, step) = trajectory.judge(&task, &question, read_trace(&options)?).await?;
    with_step(&verdict.output(), step)
}

fn read_trace(trace: &Value) -> Result<Trace> {
    let [parents, summary] = trace.fields(["parentIds", "summary"])?;
    // Copied, since a strategy may go on adding to its array.
    let parents = parents.items()?.map_or(parents.present().into(), Value::Array);
    Ok(Trace { parents, summary })
}

fn with_step(output: &Value, step: Text) -> Result<Value> {
    output.spread(&object! { "stepId" => step })
}
