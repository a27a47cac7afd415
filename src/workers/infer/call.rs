//! One call of an INFER Node, and the door through which each of its model calls passes.

use indexmap::IndexMap;

use super::check::infer_error;
use super::deadline::Deadline;
use super::failure::Failure;
use super::input::{Action, Common, Model};
use super::reply::Reply;
use super::setup::Setup;
use super::stream;
use crate::error::{Error, Result};
use crate::id::uuid;
use crate::value::{Object, Text, Value};

pub struct Call {
    id: Text,
    pub(super) node: Value,
    pub(super) setup: Setup,
    /// The host's half of this call: an `InferCall` of `js/worker/infer/call.ts`.
    pub(super) host: Value,
    pub(super) deadline: Deadline,
    /// Takes the events of a streaming call; `undefined` for any other.
    listener: Value,
    /// Whether the input's `messages` come from a flow that has checked them.
    pub(super) is_history_checked: bool,
}

impl Call {
    pub fn new(
        node: Value,
        setup: Setup,
        host: Value,
        listener: Value,
        is_history_checked: bool,
    ) -> Result<Self> {
        let deadline = Deadline(host.clone());
        let call = Self { id: uuid(), node, setup, host, deadline, listener, is_history_checked };
        call.emit("start", None)?;
        Ok(call)
    }

    /// Makes one model call with a checked `request`, in which only `actions` were declared.
    pub(super) async fn model(
        &self,
        model: &Model,
        request: Value,
        actions: &IndexMap<Text, Action>,
    ) -> Result<Reply> {
        let provider = self.setup.provider(&model.provider.clone().into())?;
        let output = if self.listener.is_defined() {
            Box::pin(stream::read(self, provider, request)).await?
        } else {
            self.deadline.invoke(provider, "invoke", request).await?
        };
        let reply = Reply::read(&output)?;
        let undeclared = reply.requests.iter().find(|it| !actions.contains_key(&it.name));
        match (reply.finish_reason, undeclared) {
            ("cancelled", _) => Err(infer_error("CANCELLED", "Model generation cancelled")),
            ("error", _) => Err(infer_error("MODEL_ERROR", "Model generation failed")),
            (_, Some(request)) => {
                let problem = format!("Model requested undeclared action: {}", request.name);
                Err(infer_error("UNDECLARED_ACTION", problem))
            }
            _ => Ok(reply),
        }
    }

    /// [`Call::model`] for a Node that writes its own `messages` and declares no actions.
    pub(super) async fn prompt(
        &self,
        common: &Common,
        messages: Value,
        generation: Value,
    ) -> Result<Reply> {
        let request = object! {
            "model" => &common.model.value,
            "messages" => messages,
            "generation" =>? generation,
            "metadata" =>? &common.metadata,
        };
        self.model(&common.model, request, &IndexMap::new()).await
    }

    /// Tells the consumer of a stream, if there is one.
    pub(super) fn emit(&self, kind: &str, detail: Option<(&str, &Value)>) -> Result<()> {
        if self.listener.is_defined() {
            let mut event = self.envelope();
            event.insert("type", kind);
            event.extend(detail);
            self.listener.call(&[event.into()])?;
        }
        Ok(())
    }

    /// An abort overrides whatever was thrown.
    pub(super) fn failure(&self, error: &Error) -> Failure {
        self.deadline.abort_reason().map_or_else(|| Failure::of(error), |it| Failure::of_abort(&it))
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
