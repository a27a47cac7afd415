//! `cot` and `long-cot`: one line of thought, a stage for each model call.

use super::state::{Trace, Trajectory};
use crate::error::Result;
use crate::value::Value;

// Small models answer a question, where they tend to repeat a command.
const START: &str =
    "Before the final answer: what does the task depend on? Work out the first step, briefly.";
const CONTINUE: &str =
    "Before the final answer: what is the next part of the task? Work it out, briefly.";
const FINISH: &str = "Check your work. What is the final answer to the original task? Give only that, in the format that the task asks for.";

pub async fn run(trajectory: &Trajectory, rounds: usize) -> Result<Value> {
    let mut history = trajectory.base.clone();
    let mut previous = None;
    for round in 1..=rounds {
        let stage = format!("Stage {round} of {rounds}");
        let instruction = match round {
            _ if round == rounds => FINISH.into(),
            1 => format!("({stage}) {START}"),
            _ => format!("({stage}) {CONTINUE}"),
        };
        history = trajectory.instruct(&history, &instruction)?;
        let trace = Trace::new(previous.as_slice(), stage);
        let (reply, step) = trajectory.sample(history.clone().into(), trace).await?;
        history.push(reply.message.value);
        previous = Some(step);
    }
    Ok(history.pop().into())
}
