//! One call of an INFER Node, and the door through which each of its model calls passes.

use std::cell::Cell;

use super::check::infer_error;
use super::deadline::Deadline;
use super::failure::Failure;
use super::input::{Common, Model};
use super::reply::Reply;
use super::setup::Setup;
use super::spending::{Spending, cost_at, may_be_billed};
use super::stream;
use super::usage::Usage;
use crate::error::{Error, Result};
use crate::value::id::uuid;
use crate::value::{Object, Text, Value};

pub struct Call {
    id: Text,
    pub(super) node: Value,
    pub(super) setup: Setup,
    /// The host's half of this call: an `InferCall` of `js/worker/infer/call.ts`.
    pub(super) host: Value,
    pub(super) deadline: Deadline,
    pub(super) subscribers: Subscribers,
    /// What all its model calls have reported, those that failed included.
    spent: Cell<Spending>,
}

/// Who follows a call while it runs.
pub struct Subscribers {
    /// Takes the events of a client's stream; `undefined` for any other call.
    pub listener: Value,
    /// Whether the Worker's context has `onDelta`.
    pub wants_deltas: bool,
}

impl Call {
    pub fn new(node: Value, setup: Setup, host: Value, subscribers: Subscribers) -> Result<Self> {
        let deadline = Deadline(host.clone());
        let (id, spent) = (uuid(), Cell::default());
        let call = Self { id, node, setup, host, deadline, subscribers, spent };
        call.emit("start", &[])?;
        Ok(call)
    }

    /// Makes one model call with a checked `request`.
    /// `branch` tells its deltas from those of calls that run beside it. `mend` sees the provider's
    /// output before it is checked.
    pub(super) async fn model(
        &self,
        model: &Model,
        request: Value,
        branch: Option<usize>,
        mend: &dyn Fn(Value) -> Result<Value>,
    ) -> Result<Reply> {
        let [providers, name] = self.setup.provider_query(&model.provider.clone().into());
        let output = if self.subscribers.listener.is_defined() || self.subscribers.wants_deltas {
            let provider = providers.call_method("get", &[name])?;
            Box::pin(stream::read(self, provider, request, branch, mend)).await
        } else {
            self.host
                .call_method_async("callModel", &[providers, name, request])
                .await
                .and_then(mend)
        };
        let output = output.inspect_err(|error| {
            let usage = error.field("InferError", "usage");
            if usage.is_defined() || may_be_billed(&Failure::of(error).code) {
                self.charge_failure(model, &usage);
            }
        })?;
        let mut reply = Reply::read(&output).inspect_err(|_| {
            self.charge_failure(model, &output.get("usage").unwrap_or_default());
        })?;
        reply.cost = reply.can_be_priced.then(|| self.cost(model, &reply.usage)).flatten();
        self.spend(Spending::of_call(reply.usage, reply.cost));
        match reply.finish_reason {
            "cancelled" => Err(infer_error("CANCELLED", "Model generation cancelled")),
            "error" => {
                let error = infer_error("MODEL_ERROR", "Model generation failed");
                Err(error.with_detail(output.get("error")?))
            }
            _ => Ok(reply),
        }
    }

    /// Counts what a failed model call reported, if that is a valid `Usage`.
    fn charge_failure(&self, model: &Model, usage: &Value) {
        let usage = Usage::read(usage).unwrap_or_default();
        self.spend(Spending::of_call(usage, self.cost(model, &usage)));
    }

    fn cost(&self, model: &Model, usage: &Usage) -> Option<f64> {
        usage.billed()?;
        cost_at(&self.setup.price(model).ok()?, usage).ok()?
    }

    fn spend(&self, spending: Spending) {
        let mut spent = self.spent.get();
        spent.add(&spending);
        self.spent.set(spent);
    }

    /// [`Call::model`] for a Node that writes its own `messages` and declares no actions.
    pub(super) async fn prompt(
        &self,
        common: &Common,
        messages: Value,
        generation: Value,
        branch: Option<usize>,
    ) -> Result<Reply> {
        let request = object! {
            "model" => &common.model.value,
            "messages" => messages,
            "generation" =>? generation,
            "metadata" =>? &common.metadata,
        };
        let reply = self.model(&common.model, request, branch, &Ok).await?;
        reply.refuse_mistakes(|_| false)?;
        Ok(reply)
    }

    /// Tells the consumer of a stream, if there is one.
    pub(super) fn emit(&self, kind: &str, detail: &[(&str, &Value)]) -> Result<()> {
        if self.subscribers.listener.is_defined() {
            let mut event = self.envelope();
            event.insert("type", kind);
            event.extend(detail.iter().copied().filter(|(_, value)| value.is_defined()));
            self.subscribers.listener.call(&[event.into()])?;
        }
        Ok(())
    }

    /// An abort overrides whatever was thrown.
    pub(super) fn failure(&self, error: &Error) -> Failure {
        self.deadline.abort_reason().map_or_else(|| Failure::of(error), |it| Failure::of_abort(&it))
    }

    /// The `error` of a result.
    pub(super) fn error(&self, failure: &Failure) -> Value {
        let mut error = Object::from_iter([("code", &failure.code), ("message", &failure.message)]);
        if self.setup.has_error_details {
            error.extend(failure.details.iter().cloned());
            error.insert_defined("usage", self.spent.get().reported_usage());
            error.insert_defined("cost", self.spent.get().cost());
        }
        error.into()
    }

    pub(super) fn result(&self, status: &str, error: Value, output: Option<Value>) -> Value {
        let mut result = self.envelope();
        result.insert("status", status);
        result.insert_defined("error", error);
        result.extend(output.map(|output| ("output", output)));
        result.into()
    }

    fn envelope(&self) -> Object {
        Object::from_iter([("executionId", Value::from(&self.id)), ("node", self.node.clone())])
    }
}
