//! The agent node: a model call, then the tools that it asks for, until it asks for none.
//!
//! This is pure. All that it learns comes from its inner calls, so a resume or a replay that runs it
//! again while the journal answers comes to the same point with the same requests.

mod history;
mod request;
pub mod settings;
mod subagent;
mod thread;
mod tools;

use std::cell::Cell;
use std::rc::Rc;

use futures_util::future::join;

use self::history::History;
use self::request::{Failed, Kind, Request};
use self::settings::Settings;
use self::tools::Toolbox;
use super::plan::{AgentNode, Plan};
use crate::error::Error;
use crate::runtime::graph::Retry;
use crate::runtime::graph::composite::{Halt, Inner};
use crate::runtime::schedule::TaskId;
use crate::value::{Text, Value};
use crate::workers::infer::SAMPLE;
use crate::workers::infer::content::text_of;
use crate::workers::infer::input::message;
use crate::workers::infer::reply::Reply;
use crate::workers::infer::spending::Spending;

/// How often an answer that misses `outputFormat` is sent back.
const MAX_CORRECTIONS: u32 = 2;

pub struct Conversation {
    plan: Rc<Plan>,
    /// Its Graph, and its place in that.
    leaf: (usize, TaskId),
    node: Rc<AgentNode>,
    settings: Settings,
    retry: Retry,
    timeout_ms: Option<u64>,
    user: Text,
    inner: Inner,
    /// With that of its sub-agents.
    spent: Cell<Spending>,
}

/// How the steps ended.
enum Ending {
    Answer {
        stop_reason: &'static str,
        text: Text,
        output: Value,
    },
    /// The value then has no `text`, so that nothing can take it for an answer.
    NoAnswer {
        stop_reason: &'static str,
        problem: String,
    },
}

/// What came of asking the models in turn.
enum Asked {
    Reply(Box<Reply>, Value),
    TooLong,
}

impl Conversation {
    /// `evaluated` is the node's input: an object of its settings.
    pub fn new(
        plan: Rc<Plan>,
        leaf: (usize, TaskId),
        evaluated: Value,
        user: Text,
        inner: Inner,
    ) -> Result<Self, Error> {
        let invocation = plan.invocation(leaf.0, leaf.1);
        let node = invocation.agent.clone().expect("the leaf is an agent node");
        let settings = Settings::read(evaluated.snapshot()?, &node.at)?;
        let (retry, timeout_ms) =
            (invocation.retry.unwrap_or(request::RETRY), invocation.timeout_ms);
        Ok(Self {
            plan,
            leaf,
            node,
            settings,
            retry,
            timeout_ms,
            user,
            inner,
            spent: Cell::default(),
        })
    }

    pub async fn run(self) -> Result<Value, Halt> {
        let (toolbox, earlier) = join(self.list_tools(), self.read_thread()).await;
        let toolbox = toolbox?;
        let mut history = History::new(&self.settings, earlier?, &toolbox.actions)?;
        let ending = self.take_steps(&mut history, &toolbox).await?;
        self.write_thread(&mut history, true).await?;
        let spent = self.spent.get();
        let (stop_reason, outcome) = match ending {
            Ending::Answer { stop_reason, text, output } => {
                (stop_reason, object! { "text" => text, "output" =>? output })
            }
            Ending::NoAnswer { stop_reason, problem } => {
                let error = object! { "code" => stop_reason.to_uppercase(), "message" => problem };
                (stop_reason, object! { "error" => error })
            }
        };
        Ok(outcome.spread(&object! {
            "messages" => history.turn, "usage" => spent.usage, "cost" =>? spent.cost(),
            "stopReason" => stop_reason,
        })?)
    }

    async fn take_steps(&self, history: &mut History, toolbox: &Toolbox) -> Result<Ending, Halt> {
        let (max_steps, mut corrections) = (self.settings.max_steps, 0);
        for step in 1..=max_steps {
            let (mut reply, output) = self.sample(step, history, toolbox).await?;
            history.add_reply(&mut reply)?;
            if !reply.requests.is_empty() {
                // No tool runs unless a later step could read its result.
                let may_run = step < max_steps;
                // An idempotent tool counts too: the next turn would call it under another key.
                let may_act = may_run && reply.requests.iter().any(|it| toolbox.accepts(it));
                if may_act {
                    self.write_thread(history, false).await?;
                }
                let results = self.call_tools(step, &reply.requests, toolbox, may_run).await?;
                results.into_iter().for_each(|result| history.add(result));
                if may_act {
                    self.write_thread(history, false).await?;
                }
                continue;
            }
            let [output, mistake] = output.fields(["structuredContent", "mistake"])?;
            let text = text_of(&reply.message.content)?;
            let no_answer = |stop_reason, problem| Ok(Ending::NoAnswer { stop_reason, problem });
            match mistake.as_text() {
                Some(mistake) if corrections == MAX_CORRECTIONS => {
                    return no_answer(
                        "invalid_output",
                        format!("The answer misses outputFormat: {mistake}"),
                    );
                }
                Some(mistake) => {
                    corrections += 1;
                    let correction = format!(
                        "That was not accepted: {mistake}\nAnswer again, with only JSON that fits the schema."
                    );
                    history.add(message("user", correction));
                }
                None if reply.is_cut_off() && text.trim().is_empty() => {
                    return no_answer(
                        "max_tokens",
                        "The model ran out of tokens before it answered".into(),
                    );
                }
                None => {
                    let stop_reason = if reply.is_cut_off() { "max_tokens" } else { "completed" };
                    return Ok(Ending::Answer { stop_reason, text, output });
                }
            }
        }
        let problem = format!("The agent had no answer after {max_steps} steps (maxSteps)");
        Ok(Ending::NoAnswer { stop_reason: "max_steps", problem })
    }

    /// The reply of one step, and the output that it was read from.
    async fn sample(
        &self,
        step: u64,
        history: &mut History,
        toolbox: &Toolbox,
    ) -> Result<(Reply, Value), Halt> {
        let mut window = self.settings.context_window;
        for round in 1.. {
            let name = numbered(&step.to_string(), round);
            if history.tokens() > window {
                self.summarise(&name, history, window / 2).await?;
            }
            let request = object! {
                "messages" => history.messages(),
                "generation" =>? &self.settings.generation,
                "actions" =>? (!toolbox.actions.is_empty()).then(|| Value::Array(toolbox.actions.clone())),
                "outputFormat" =>? &self.settings.output_format,
            };
            match self.ask(&name, &request, !history.earlier.is_empty()).await? {
                Asked::Reply(reply, output) => return Ok((*reply, output)),
                Asked::TooLong => window = history.tokens().saturating_sub(1),
            }
        }
        unreachable!("each round leaves fewer turns to shorten")
    }

    async fn ask(&self, name: &str, request: &Value, can_shorten: bool) -> Result<Asked, Halt> {
        let models = &self.settings.models;
        for (model, number) in models.iter().zip(1..) {
            let has_fallback = number < models.len();
            let more = object! { "model" =>? model, "reportMistakes" => true, "patient" => true };
            let name = if number == 1 { name.into() } else { format!("{name}.model{number}") };
            let kind = Kind::Model { has_fallback, can_shorten };
            let result = self.call(&name, SAMPLE, request.spread(&more)?, kind).await?;
            self.spend(Spending::of_result(SAMPLE, &result));
            match Failed::read(SAMPLE, &result)? {
                None => {
                    let output = result.get("output")?;
                    return Ok(Asked::Reply(Reply::read(&output)?.into(), output));
                }
                Some(failure) if can_shorten && failure.is_too_long() => return Ok(Asked::TooLong),
                Some(_) if has_fallback => {}
                Some(failure) => return Err(failure.into_error().into()),
            }
        }
        unreachable!("the last model has no fallback")
    }

    /// Gives our own copy of the output, which no later change to the Worker's can reach.
    async fn call(
        &self,
        name: &str,
        node: &'static str,
        input: Value,
        kind: Kind,
    ) -> Result<Value, Halt> {
        let request = Request { node, input, kind, retry: self.retry, timeout_ms: self.timeout_ms };
        let binding = (node == SAMPLE).then_some(self.leaf);
        Ok(self.inner.call(name, request.into_call(binding)).await?.snapshot()?)
    }

    fn spend(&self, more: Option<Spending>) {
        let mut spent = self.spent.get();
        spent.add(&more.unwrap_or_default());
        self.spent.set(spent);
    }
}

/// The first of its name has that alone, and the second is `name.2`.
fn numbered(name: &str, number: usize) -> String {
    if number == 1 { name.into() } else { format!("{name}.{number}") }
}

/// A failure goes before a wait, as in a Graph.
fn all<T>(outcomes: Vec<Result<T, Halt>>) -> Result<Vec<T>, Halt> {
    let (mut outputs, mut is_waiting) = (Vec::new(), false);
    for outcome in outcomes {
        match outcome {
            Ok(output) => outputs.push(output),
            Err(Halt::Waiting) => is_waiting = true,
            Err(failure) => return Err(failure),
        }
    }
    if is_waiting { Err(Halt::Waiting) } else { Ok(outputs) }
}
