//! What a model answered: a `SampleOutput`, checked and read in one pass.

use indexmap::IndexMap;

use super::check::{Check, INPUT, REPLY, infer_error, optional};
use super::input::Message;
use super::usage::Usage;
use crate::error::Result;
use crate::value::{Text, Value};

pub const BROKEN_ARGUMENTS: &str = "Tool arguments are cut off, or are not a JSON object";

pub struct Reply {
    pub message: Message,
    /// `stop`, `length`, `action_request`, `cancelled` or `error`.
    pub finish_reason: &'static str,
    /// The provider's own object, or `undefined`.
    pub reported_usage: Value,
    pub usage: Usage,
    pub requests: Vec<ActionRequest>,
    /// Whether the price of the model that was asked covers all the work.
    pub can_be_priced: bool,
    /// Set by the Node, which knows the prices.
    pub cost: Option<f64>,
}

impl Reply {
    /// Fails with `INVALID_MODEL_OUTPUT`.
    pub fn read(output: &Value) -> Result<Self> {
        let [message, finish_reason, reported_usage, requests, mixed] = REPLY.fields(
            output,
            "A provider's reply",
            ["message", "finishReason", "usage", "actionRequests", "usedOtherModels"],
        )?;
        let message = Message::read(REPLY, &message)?;
        REPLY.ensure(message.role == "assistant", "SAMPLE must return an assistant message")?;
        let reasons = ["stop", "length", "action_request", "cancelled", "error"];
        let finish_reason = REPLY.choice(&finish_reason, &reasons, "Invalid finishReason")?;
        let usage = optional(&reported_usage, Usage::read)?.unwrap_or_default();
        let requests = optional(&requests, read_requests)?.unwrap_or_default();
        REPLY.ensure(
            (finish_reason == "action_request") != requests.is_empty(),
            "action_request finishReason and actionRequests must agree",
        )?;
        let can_be_priced = !mixed.is_truthy();
        Ok(Self {
            message,
            finish_reason,
            reported_usage,
            usage,
            requests,
            can_be_priced,
            cost: None,
        })
    }

    /// The reply as SAMPLE outputs it, with none of the provider's other fields.
    pub fn output(&self) -> Value {
        let requests = (!self.requests.is_empty()).then(|| Value::from_iter(&self.requests));
        object! {
            "message" => &self.message.value,
            "finishReason" => self.finish_reason,
            "usage" =>? &self.reported_usage,
            "cost" =>? self.cost,
            "actionRequests" =>? requests,
        }
    }

    /// Fails on the first request that cannot be carried out.
    pub fn refuse_mistakes(&self, is_declared: impl Fn(&Text) -> bool) -> Result<()> {
        for request in &self.requests {
            if !is_declared(&request.name) {
                let problem = format!("Model requested undeclared action: {}", request.name);
                return Err(infer_error("UNDECLARED_ACTION", problem));
            }
            REPLY.ensure(request.mistake.is_none(), BROKEN_ARGUMENTS)?;
        }
        Ok(())
    }

    /// Whether the model ran out of tokens.
    pub fn is_cut_off(&self) -> bool {
        self.finish_reason == "length"
    }
}

fn read_requests(list: &Value) -> Result<Vec<ActionRequest>> {
    let mut requests = IndexMap::new();
    for request in REPLY.list(list, "actionRequests")?.iter() {
        let request = ActionRequest::read(REPLY, request)?;
        let is_new = requests.insert(request.id.clone(), request).is_none();
        REPLY.ensure(is_new, "Duplicate action ID")?;
    }
    Ok(requests.into_values().collect())
}

#[derive(Clone)]
pub struct ActionRequest {
    pub id: Text,
    pub name: Text,
    pub arguments: Value,
    /// Why the call cannot be made, in words for the model. See `reportMistakes`.
    pub mistake: Option<Text>,
}

impl ActionRequest {
    pub fn read(check: Check, request: &Value) -> Result<Self> {
        let [id, name, arguments, mistake] =
            check.fields(request, "action", ["id", "name", "arguments", "mistake"])?;
        let (id, name) = (check.text(&id, "action.id")?, check.text(&name, "action.name")?);
        check.object(&arguments, "action.arguments")?;
        Ok(Self { id, name, arguments, mistake: mistake.as_nonempty() })
    }

    /// Reads the `metadata.actionRequests` of an assistant's message in a history.
    pub fn read_asked(requests: &Value) -> Result<Vec<Self>> {
        let requests = optional(requests, |it| INPUT.list(it, "metadata.actionRequests"))?;
        requests.unwrap_or_default().iter().map(|request| Self::read(INPUT, request)).collect()
    }
}

impl From<&ActionRequest> for Value {
    fn from(request: &ActionRequest) -> Self {
        object! { "id" => &request.id, "name" => &request.name, "arguments" => &request.arguments, "mistake" =>? request.mistake.as_ref() }
    }
}
