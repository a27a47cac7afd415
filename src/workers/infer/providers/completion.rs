//! A vendor's reply in Ditto's terms, and the readers that the protocols share.
//!
//! Servers write `null` for whatever they have nothing to say about, so here it counts as absent.

use std::collections::HashSet;
use std::rc::Rc;

use super::complaint::Complaint;
use super::expectation::Expectation;
use crate::error::Result;
use crate::text::first_characters;
use crate::value::{Text, Value, json};
use crate::workers::infer::call_ids;
use crate::workers::infer::check::REPLY;
use crate::workers::infer::reply::{ActionRequest, BROKEN_ARGUMENTS, Reply};

const MAX_QUOTED_CHARACTERS: usize = 2000;

pub struct Completion {
    pub content: Value,
    /// For a consumer that asked for a stream and got a whole reply.
    pub reasoning: String,
    /// What must be sent back with the message to continue from it.
    pub metadata: Option<Value>,
    pub calls: Vec<ActionRequest>,
    pub finish: Finish,
}

pub enum Finish {
    Stop,
    Act,
    Length,
    Failed(Box<Complaint>),
}

impl Finish {
    pub fn failed(reason: &str, message: &Value, is_filtered: bool) -> Self {
        Self::Failed(Box::new(Complaint::of_finish(reason, message, is_filtered)))
    }

    /// Only then are a reply's calls made. One that was cut off may look whole and lack an
    /// argument, and those before it may be half of a plan.
    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Stop | Self::Act)
    }
}

/// What a reply was billed for.
#[derive(Clone, Default)]
pub struct Bill {
    /// A `Usage`, or `undefined`.
    pub usage: Value,
    pub used_other_models: bool,
}

impl From<Value> for Bill {
    fn from(usage: Value) -> Self {
        Self { usage, used_other_models: false }
    }
}

/// The `SampleOutput`. A reply that cannot be used was still paid for, so its error has the usage.
pub fn output(
    completion: Result<Completion>,
    bill: Result<Bill>,
    expectation: &Expectation,
) -> Result<Value> {
    let usage = bill.clone().unwrap_or_default().usage;
    let output = completion.and_then(|completion| completion.into_output(bill?, expectation));
    output.map_err(|error| error.with_more_detail(object! { "usage" =>? usage }))
}

impl Completion {
    /// Held to the same checks as the output of a host's own provider.
    fn into_output(self, bill: Bill, expectation: &Expectation) -> Result<Value> {
        let has_calls = !self.calls.is_empty();
        let (finish_reason, complaint) = match self.finish {
            // Many servers report an ordinary stop beside their tool calls.
            Finish::Stop if !has_calls => ("stop", None),
            Finish::Stop | Finish::Act => ("action_request", None),
            Finish::Length => ("length", None),
            Finish::Failed(complaint) => ("error", Some(complaint)),
        };
        let output = object! {
            "message" => object! {
                "role" => "assistant",
                "content" => self.content,
                "metadata" =>? self.metadata,
            },
            "finishReason" => finish_reason,
            "actionRequests" =>? has_calls.then(|| Value::from_iter(&self.calls)),
            "usage" =>? bill.usage,
            "usedOtherModels" =>? bill.used_other_models.then_some(true),
            "error" =>? complaint.map(|it| it.into_details(expectation)),
        };
        Reply::read(&output)?;
        Ok(output)
    }
}

/// The calls of one reply, under ids that neither it nor its history has twice.
pub struct Calls<'a> {
    expectation: &'a Expectation,
    ids: HashSet<Text>,
    pub list: Vec<ActionRequest>,
}

impl<'a> Calls<'a> {
    pub fn new(expectation: &'a Expectation) -> Self {
        Self { expectation, ids: HashSet::new(), list: Vec::new() }
    }

    /// Checks a call's parts, and gives it as it will be made. See [`read_arguments`].
    pub fn add(&mut self, id: &Value, name: &Value, written: &Value) -> Result<&ActionRequest> {
        let name = REPLY.text(name, "tool name")?;
        let (arguments, mistake) = match read_arguments(written) {
            Some(arguments) => (arguments, None),
            // Several servers refuse a history with broken arguments, so the mistake quotes them.
            None if self.expectation.reports_mistakes => {
                (object! {}, Some(broken_arguments(written)?))
            }
            None => return Err(REPLY.error(BROKEN_ARGUMENTS)),
        };
        let is_free = |id: &Text| !self.expectation.used_ids.contains(id) && !self.ids.contains(id);
        let id = id.as_nonblank().filter(is_free).unwrap_or_else(call_ids::fresh);
        self.ids.insert(id.clone());
        self.list.push(ActionRequest { id, name, arguments, mistake });
        Ok(&self.list[self.list.len() - 1])
    }
}

/// A call's arguments, if they are an object or its JSON text. A tool without parameters may come
/// with no text at all, or with `null`.
pub fn read_arguments(written: &Value) -> Option<Value> {
    match written.as_text() {
        None if written.is_nullish() => Some(object! {}),
        None => Some(written.clone()).filter(Value::is_object),
        Some(text) if matches!(text.trim_ascii(), "" | "null") => Some(object! {}),
        Some(text) => json::parse(&text).ok().filter(Value::is_object),
    }
}

fn broken_arguments(written: &Value) -> Result<Text> {
    let text = written.as_text().map_or_else(|| json::stringify(written), |text| Ok(Some(text)))?;
    let text = text.unwrap_or_default();
    let start = first_characters(&text, MAX_QUOTED_CHARACTERS);
    Ok(format!("The arguments are not a valid JSON object. They began: {start}").into())
}

/// Fails if `reply` has an `error` in place of an answer.
pub fn refuse_error(reply: &Value, expectation: &Expectation) -> Result<()> {
    if !reply.get("error")?.is_truthy() {
        return Ok(());
    }
    Err(Complaint::of_body(reply).into_error(
        "MODEL_ERROR",
        "Model provider reported an error",
        expectation,
    ))
}

/// The named fields of an object that may be absent.
pub fn fields_if_any<const N: usize>(
    value: &Value,
    label: &str,
    keys: [&'static str; N],
) -> Result<[Value; N]> {
    value.present().map_or(Ok(()), |value| REPLY.object(value, label))?;
    value.fields(keys)
}

pub fn list_if_any(value: &Value, label: &str) -> Result<Rc<Vec<Value>>> {
    value.present().map_or(Ok(Rc::default()), |value| REPLY.list(value, label))
}

pub fn string_if_any(value: &Value, label: &str) -> Result<Option<Text>> {
    value.present().map(|value| REPLY.string(value, label)).transpose()
}

/// The named token counters of a vendor's usage object.
pub fn counters<const N: usize>(
    usage: &Value,
    keys: [&'static str; N],
) -> Result<[Option<i64>; N]> {
    let mut counts = [None; N];
    for (at, count) in REPLY.fields(usage, "usage", keys)?.iter().enumerate() {
        counts[at] = count.present().map(|it| REPLY.integer(it, keys[at], 0..)).transpose()?;
    }
    Ok(counts)
}
