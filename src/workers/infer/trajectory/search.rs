//! `tot` and `got`: several branches at each level, which a judge then prunes or merges.

use std::mem::take;

use indexmap::IndexMap;

use super::state::{Trace, Trajectory};
use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::infer::deliberate::{Question, Verdict};
use crate::workers::infer::reply::Reply;

/// The options that both strategies have.
#[derive(Clone, Copy)]
pub struct Shape {
    pub breadth: usize,
    pub depth: usize,
    pub is_parallel: bool,
}

/// A tree of thoughts: the best `beam_width` branches of a level are each continued.
pub async fn tree(trajectory: &Trajectory, shape: Shape, beam_width: usize) -> Result<Value> {
    let mut frontier = vec![State { messages: trajectory.base.clone(), step: None }];
    let mut best = Value::Undefined;
    for index in 0..shape.depth {
        let mut level = Level::new(trajectory, index, shape);
        for (rank, state) in frontier.iter().enumerate() {
            for branch in 0..shape.breadth {
                let aim = "Take an approach that the other branches would not.";
                level.branch(format!("{index}:{rank}:{branch}"), state, branch, aim)?;
            }
        }
        let width = if level.is_last { 1 } else { beam_width.min(level.candidates.len()) };
        let (verdict, judging) = level.judge("select", width).await?;
        let kept = Vec::from_iter(verdict.selected.unwrap_or_default());
        let summary = format!("Kept {}", kept.join(", "));
        trajectory.note("decision", &verdict.result, Trace::new(&[judging], summary))?;
        frontier = kept.iter().filter_map(|id| level.candidates.swap_remove(id)).collect();
        best = verdict.result;
    }
    Ok(best)
}

/// A graph of thoughts: the branches of a level are merged, and the next level starts from that.
pub async fn graph(trajectory: &Trajectory, shape: Shape) -> Result<Value> {
    let mut state = State { messages: trajectory.base.clone(), step: None };
    for index in 0..shape.depth {
        let mut level = Level::new(trajectory, index, shape);
        let aim = match index {
            0 => "Cover an aspect that the other branches would miss.",
            _ => "Correct the combined work above, and add what it misses.",
        };
        for branch in 0..shape.breadth {
            level.branch(format!("{index}:{branch}"), &state, branch, aim)?;
        }
        let (Verdict { mut result, summary, .. }, judging) = level.judge("merge", 1).await?;
        // Whatever role the judge wrote, the merge is the assistant's work.
        if result.get("role")? != "assistant".into() {
            result = result.spread(&object! { "role" => "assistant" })?;
        }
        let summary = summary.filter(|it| !it.is_empty()).unwrap_or("Merged the branches".into());
        let step = trajectory.note("decision", &result, Trace::new(&[judging], summary))?;
        state = State { messages: [&trajectory.base, &[result][..]].concat(), step: Some(step) };
    }
    Ok(state.messages.pop().into())
}

/// A conversation that can be continued, and the step that produced its last message.
struct State {
    messages: Vec<Value>,
    step: Option<Text>,
}

struct Level<'a> {
    trajectory: &'a Trajectory,
    index: usize,
    is_last: bool,
    is_parallel: bool,
    /// The calls that `branch` has planned, one for each candidate.
    prompts: Vec<(Value, Trace)>,
    candidates: IndexMap<Text, State>,
}

impl<'a> Level<'a> {
    fn new(trajectory: &'a Trajectory, index: usize, shape: Shape) -> Self {
        Self {
            trajectory,
            index,
            is_last: index + 1 == shape.depth,
            is_parallel: shape.is_parallel,
            prompts: Vec::new(),
            candidates: IndexMap::new(),
        }
    }

    /// Plans to continue `from` with one model call, whose reply becomes the candidate `id`.
    fn branch(&mut self, id: String, from: &State, branch: usize, aim: &str) -> Result<()> {
        let place = format!("Branch {branch} at depth {}", self.index);
        let extent = if self.is_last {
            "Give the full answer to the task, in the format that it asks for."
        } else {
            "Write brief intermediate work, not the final answer."
        };
        let instruction = format!("{place}. {aim} {extent}");
        let messages = self.trajectory.instruct(&from.messages, &instruction)?;
        let trace = Trace::new(from.step.as_slice(), place);
        self.prompts.push((messages.clone().into(), trace));
        self.candidates.insert(id.into(), State { messages, step: None });
        Ok(())
    }

    /// Makes the planned calls, and has their replies judged.
    async fn judge(&mut self, mode: &'static str, select_count: usize) -> Result<(Verdict, Text)> {
        let read = |reply: Reply, step| Ok((reply.message.value, step));
        let replies = self.trajectory.branches(take(&mut self.prompts), self.is_parallel, read);
        for (state, (message, step)) in self.candidates.values_mut().zip(replies.await?) {
            state.messages.push(message);
            state.step = Some(step);
        }
        let result = |(id, state): (&Text, &State)| (id.clone(), state.messages.last().into());
        let question =
            Question::about(self.candidates.iter().map(result).collect(), mode, select_count);
        let steps: Vec<_> = self.candidates.values().filter_map(|it| it.step.clone()).collect();
        let trace = Trace::new(&steps, format!("Judged depth {}", self.index));
        self.trajectory.judge(&self.trajectory.base.iter().collect(), &question, trace).await
    }
}
