//! `cot` and `long-cot`: one line of thought, a stage for each model call.

use super::state::{Trace, Trajectory};
use crate::error::Result;
use crate::value::Value;

const START: &str =
    "Begin the task: briefly note the facts and the first step. Do not give the final answer yet.";
const CONTINUE: &str = "Briefly solve the next part of the task. Do not give the final answer yet.";
const FINISH: &str = "Check the work so far, then reply with only the final answer to the task, in the format that it asks for.";

pub async fn run(trajectory: &Trajectory, rounds: usize) -> Result<Value> {
    let mut history = trajectory.base.clone();
    let mut previous = None;
    for round in 1..=rounds {
        let stage = format!("Stage {round} of {rounds}");
        let instruction = match round {
            _ if round == rounds => FINISH.into(),
            1 => format!("{stage}. {START}"),
            _ => format!("{stage}. {CONTINUE}"),
        };
        history = trajectory.instruct(&history, &instruction)?;
        let trace = Trace::new(previous.as_slice(), stage);
        let (reply, step) = trajectory.sample(history.clone().into(), trace).await?;
        history.push(reply.message.value);
        previous = Some(step);
    }
    Ok(history.pop().into())
}
