//! ReAct: a model call, then the actions that it asks for, until it asks for none.
//!
//! Bad input is an error. Whatever goes wrong after that is reported in the result.

mod action;
mod limits;
mod names;

use std::collections::{HashSet, VecDeque};

use limits::Limits;
use names::Renaming;

use crate::error::{Error, Result};
use crate::value::{Text, Value};
use crate::workers::infer::SAMPLE;
use crate::workers::infer::check::{REPLY, infer_error};
use crate::workers::infer::deadline::Deadline;
use crate::workers::infer::failure::{Failure, progress};
use crate::workers::infer::input::{SampleInput, ToolChoice, message};
use crate::workers::infer::reply::{ActionRequest, Reply};
use crate::workers::infer::spending::Spending;

/// `host` is a `ReactRun` of `js/runtime/react.ts`, and `timeout` the flow's own option.
pub async fn run(host: Value, input: Value, config: Value, timeout: Value) -> Result<Value> {
    let request = SampleInput::read(&input)?;
    let [actions, output_format, constraints] =
        input.fields(["actions", "outputFormat", "constraints"])?;
    let limits = Limits::read(&constraints, &config, &timeout)?;
    let defaults = config.get("infer")?.get("generation")?;
    host.call_method("checkGraphId", &[])?;
    let to_model = Renaming::for_model(request.actions.keys());
    let history = request.messages.iter().map(|message| to_model.message(&message.value));
    let mut flow = Flow {
        deadline: Deadline(host.clone()),
        host,
        generation: defaults.spread(&request.common.generation.value)?,
        history: history.collect::<Result<_>>()?,
        request,
        actions: to_model.list(&actions)?,
        from_model: to_model.reversed(),
        to_model,
        output_format,
        limits,
        latest: message("assistant", ""),
        samples: Vec::new(),
        observations: Vec::new(),
        queue: VecDeque::new(),
        used_ids: HashSet::new(),
        spent: Spending::default(),
    };
    let stop = flow.turns().await.unwrap_or_else(|stop| stop);
    Ok(flow.result(stop))
}

struct Flow {
    host: Value,
    deadline: Deadline,
    request: SampleInput,
    /// The descriptors. Only they and the history have the names that the model knows.
    actions: Value,
    to_model: Renaming,
    from_model: Renaming,
    output_format: Value,
    generation: Value,
    /// What is left of each.
    limits: Limits,
    history: Vec<Value>,
    latest: Value,
    samples: Vec<Value>,
    observations: Vec<Value>,
    /// The requests that are still open.
    queue: VecDeque<ActionRequest>,
    used_ids: HashSet<Text>,
    spent: Spending,
}

/// Why the flow ends.
struct Stop {
    reason: &'static str,
    /// A code and a message, or `undefined`.
    error: Value,
}

impl Stop {
    fn at(reason: &'static str) -> Self {
        Self { reason, error: Value::Undefined }
    }

    fn when(is_reached: bool, reason: &'static str) -> Result<(), Self> {
        if is_reached { Err(Self::at(reason)) } else { Ok(()) }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let failure = Failure::of(&error);
        Self { reason: failure.stop_reason(), error: (&failure).into() }
    }
}

impl Flow {
    async fn turns(&mut self) -> Result<Stop, Stop> {
        self.deadline.start(self.limits.timeout_ms, "ReAct deadline exceeded")?;
        loop {
            let reply = self.sample().await?;
            self.judge(&reply)?;
            if self.queue.is_empty() {
                return Ok(Stop::at("completed"));
            }
            // No action starts unless a later model call could read its result.
            Stop::when(self.limits.steps == 0, "max_steps")?;
            Stop::when(self.limits.tokens == Some(self.spent.usage.total()), "max_tokens")?;
            let requests = object! { "actionRequests" => Value::from_iter(&self.queue) };
            let metadata = reply.message.metadata.spread(&requests)?;
            let asking = reply.message.value.spread(&object! { "metadata" => metadata })?;
            self.history.push(self.to_model.message(&asking)?);
            while let Some(request) = self.queue.front().cloned() {
                self.deadline.check()?;
                Stop::when(self.limits.action_calls == 0, "max_action_calls")?;
                self.limits.action_calls -= 1;
                let feedback = self.act(&request).await;
                // An action that was cut short may have taken effect, so it stays listed.
                if feedback.is_ok() || self.deadline.abort_reason().is_none() {
                    self.queue.pop_front();
                }
                self.history.push(self.host.adopt(self.to_model.message(&feedback?)?)?);
            }
        }
    }

    /// Makes one model call and records its reply.
    async fn sample(&mut self) -> Result<Reply> {
        self.limits.steps -= 1;
        let request = object! {
            "model" => &self.request.common.model.value,
            "messages" => self.history.clone(),
            "generation" => self.spent.usage.capped(&self.generation, self.limits.tokens)?,
            "actions" =>? &self.actions,
            "toolChoice" =>? self.tool_choice(),
            "outputFormat" =>? &self.output_format,
            "metadata" =>? &self.request.common.metadata,
        };
        // A call that was cut short may have been billed.
        let result = self.step("sample", SAMPLE, request).await;
        let result = result.inspect_err(|_| self.spent.add(&Spending::read(&Value::Undefined)))?;
        self.spent.add(&Spending::of_result(SAMPLE, &result).unwrap_or_default());
        let [status, output, error] = result.fields(["status", "output", "error"])?;
        if status != "success".into() {
            let [code, message] = error.fields(["code", "message"])?.map(|it| it.as_text());
            let code = code.as_deref().unwrap_or("MODEL_ERROR");
            let message = message.unwrap_or("SAMPLE failed".into());
            return Err(infer_error(code, message).with_detail(error));
        }
        let output = self.from_model.requests_in(&output)?;
        let reply = Reply::read(&output)?;
        self.samples.push(output);
        self.latest = reply.message.value.clone();
        Ok(reply)
    }

    /// A call is demanded only of the first reply, or the model could never answer.
    fn tool_choice(&self) -> Option<Value> {
        match self.request.tool_choice.as_ref()? {
            ToolChoice::Mode(mode @ ("auto" | "none")) => Some((*mode).into()),
            _ if !self.samples.is_empty() => None,
            ToolChoice::Mode(mode) => Some((*mode).into()),
            ToolChoice::Named(name) => Some(object! { "name" => self.to_model.name(name) }),
        }
    }

    /// Queues the reply's requests, and stops the flow if the reply cannot be built on.
    fn judge(&mut self, reply: &Reply) -> Result<(), Stop> {
        for request in &reply.requests {
            if !self.request.actions.contains_key(&request.name) {
                let problem = format!("Undeclared action: {}", request.name);
                return Err(infer_error("UNDECLARED_ACTION", problem).into());
            }
            let is_new = self.used_ids.insert(request.id.clone());
            REPLY.ensure(is_new, "Action IDs must be unique throughout ReAct")?;
            self.queue.push_back(request.clone());
        }
        if self.limits.tokens.is_some() && !reply.usage.is_complete() {
            let problem = "maxTotalTokens requires usage from every SAMPLE";
            return Err(infer_error("USAGE_UNAVAILABLE", problem).into());
        }
        let is_overspent =
            self.limits.tokens.is_some_and(|budget| self.spent.usage.total() > budget);
        Stop::when(is_overspent || reply.is_cut_off(), "max_tokens")?;
        match reply.finish_reason {
            "cancelled" => Err(infer_error("CANCELLED", "SAMPLE did not complete").into()),
            "error" => Err(infer_error("MODEL_ERROR", "SAMPLE did not complete").into()),
            _ => Ok(()),
        }
    }

    /// Runs `node` as the one task, called `id`, of a Graph.
    async fn step(&self, id: &str, node: &str, input: Value) -> Result<Value> {
        self.host.call_method_async("step", &[id.into(), node.into(), input]).await?.get(id)
    }

    fn result(self, stop: Stop) -> Value {
        let Stop { reason, error } = match self.deadline.abort_reason() {
            Some(abort) if stop.reason != "completed" => {
                Stop { reason: Failure::of_abort(&abort).stop_reason(), ..abort.into() }
            }
            _ => stop,
        };
        let status = progress(reason, !self.samples.is_empty());
        object! {
            "result" => self.latest,
            "samples" => self.samples,
            "observations" => self.observations,
            "actionRequests" => Value::from_iter(&self.queue),
            "status" => status,
            "stopReason" => reason,
            "usage" => self.spent.usage,
            "cost" =>? self.spent.cost(),
            "error" =>? error,
        }
    }
}
