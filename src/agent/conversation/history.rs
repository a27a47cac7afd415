//! What a model is sent: the instructions, a summary, the earlier turns and this one. Each call in it
//! has an id of its own, and a result right behind it.

use std::collections::{HashMap, HashSet, VecDeque};

use super::settings::Settings;
use super::thread::Saving;
use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::infer::content::text_of;
use crate::workers::infer::input::message;
use crate::workers::infer::reply::{ActionRequest, Reply};
use crate::workers::interaction::feedback::refusal;
use crate::workers::memory::threads::{Summary, Turn};

/// A guess that errs on the low side for some scripts. The vendor's refusal then corrects it.
pub const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_MEDIUM: usize = 1500;

/// What a thread had before this turn.
#[derive(Default)]
pub struct Earlier {
    pub summary: Option<Summary>,
    /// Those that the summary does not cover, oldest first.
    pub turns: Vec<Turn>,
    pub saving: Saving,
}

pub struct History {
    instructions: Option<Value>,
    pub summary: Option<Summary>,
    /// Each with its size in tokens.
    pub earlier: VecDeque<(Turn, usize)>,
    pub turn: Vec<Value>,
    pub saving: Saving,
    /// Of all but the summary and the earlier turns.
    own_tokens: usize,
    call_ids: HashSet<Text>,
}

impl History {
    pub fn new(settings: &Settings, earlier: Earlier, actions: &[Value]) -> Result<Self> {
        let instructions = settings.instructions.as_ref().filter(|it| !it.is_empty());
        let instructions = instructions.map(|text| message("system", text));
        let sized = |turn: Turn| {
            let tokens = turn.messages.iter().map(tokens_in).sum();
            (turn, tokens)
        };
        let mut history = Self {
            own_tokens: instructions.iter().chain(actions).map(tokens_in).sum(),
            instructions,
            summary: earlier.summary,
            earlier: earlier
                .turns
                .into_iter()
                .map(|it| closed(it).map(sized))
                .collect::<Result<_>>()?,
            saving: earlier.saving,
            turn: Vec::new(),
            call_ids: HashSet::new(),
        };
        paired(&settings.messages)?.into_iter().for_each(|message| history.add(message));
        let messages = history.earlier.iter().flat_map(|(turn, _)| &turn.messages);
        for message in messages.chain(&history.turn) {
            history.call_ids.extend(call_ids_in(message)?);
        }
        Ok(history)
    }

    pub fn add(&mut self, message: Value) {
        self.own_tokens += tokens_in(&message);
        self.turn.push(message);
    }

    /// Gives a fresh id to each of its calls that repeats one.
    pub fn add_reply(&mut self, reply: &mut Reply) -> Result<()> {
        for request in &mut reply.requests {
            let given = request.id.clone();
            for number in 2.. {
                if self.call_ids.insert(request.id.clone()) {
                    break;
                }
                request.id = format!("{given}_{}_{number}", self.call_ids.len()).into();
            }
        }
        let as_sent =
            |it: &ActionRequest| Value::from(&ActionRequest { mistake: None, ..it.clone() });
        let requests =
            object! { "actionRequests" => Value::from_iter(reply.requests.iter().map(as_sent)) };
        self.add(match reply.requests.is_empty() {
            true => reply.message.value.clone(),
            false => reply
                .message
                .value
                .spread(&object! { "metadata" => reply.message.metadata.spread(&requests)? })?,
        });
        Ok(())
    }

    pub fn tokens(&self) -> usize {
        let summary = self.summary.as_ref().map_or(0, |it| it.text.len() / BYTES_PER_TOKEN);
        self.own_tokens + summary + self.earlier.iter().map(|(_, tokens)| tokens).sum::<usize>()
    }

    /// The summary is a model's text about users' text, so it is not given as an instruction.
    pub fn messages(&self) -> Value {
        let summary = |it: &Summary| {
            message("user", format!("A summary of our conversation so far:\n\n{}", it.text))
        };
        let earlier = self.earlier.iter().flat_map(|(turn, _)| &turn.messages);
        let opening =
            self.instructions.clone().into_iter().chain(self.summary.as_ref().map(summary));
        opening.chain(earlier.chain(&self.turn).cloned()).collect()
    }
}

/// A turn that ends with tools' results gets a reply, since some vendors take no question after
/// those. No model has accepted their files, and one that it refuses must not fail every later turn.
fn closed(mut turn: Turn) -> Result<Turn> {
    for result in turn.messages.iter_mut().rev().take_while(|it| is_result(it)) {
        let text = Some(text_of(&result.get("content")?)?).filter(|it| !it.is_blank());
        *result = result.spread(&object! { "content" => text.unwrap_or("(no text)".into()) })?;
    }
    if turn.messages.last().is_some_and(is_result) {
        turn.messages.push(message("assistant", "[This turn ended here, without an answer.]"));
    }
    Ok(turn)
}

fn is_result(message: &Value) -> bool {
    message.get("role").is_ok_and(|role| role == "tool".into())
}

/// A host's messages, with each call followed by its result, and no result that has no call.
fn paired(messages: &[Value]) -> Result<Vec<Value>> {
    let mut paired = Vec::new();
    for group in messages.chunk_by(|_, next| is_result(next)).filter(|it| !is_result(&it[0])) {
        paired.push(group[0].clone());
        let answered =
            |result: &'_ Value| result.get("metadata").ok()?.get("actionRequestId").ok()?.as_text();
        let mut results: HashMap<_, _> =
            group[1..].iter().filter_map(|it| Some((answered(it)?, it.clone()))).collect();
        let [role, metadata] = group[0].fields(["role", "metadata"])?;
        let asked =
            if role == "assistant".into() { metadata.get("actionRequests")? } else { ().into() };
        for ActionRequest { id, name, .. } in ActionRequest::read_asked(&asked)? {
            let missing = || refusal(&id, &name, "No result of this call is known.");
            paired.push(results.remove(&id).unwrap_or_else(missing));
        }
    }
    Ok(paired)
}

fn call_ids_in(message: &Value) -> Result<Vec<Text>> {
    let requests = message.get("metadata")?.get("actionRequests")?.items()?.unwrap_or_default();
    requests.iter().map(|request| request.get("id")?.to_js_string()).collect()
}

fn tokens_in(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len().div_ceil(BYTES_PER_TOKEN),
        Value::Array(items) => items.iter().map(tokens_in).sum(),
        Value::Object(part) if part.contains_key("mediaType") => TOKENS_PER_MEDIUM,
        Value::Object(fields) => fields.values().map(|field| 1 + tokens_in(field)).sum(),
        _ => 1,
    }
}
