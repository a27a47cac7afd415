//! The parts of a request that the protocols build alike.

use crate::error::Result;
use crate::value::{Object, Value};
use crate::workers::infer::check::{INPUT, optional};
use crate::workers::infer::input::{Message, SampleInput};
use crate::workers::infer::reply::ActionRequest;

pub struct Request {
    pub input: SampleInput,
    pub streams: bool,
    /// The provider option, as given.
    pub max_tokens_field: Value,
}

/// A conversation for a protocol that keeps system text apart and has only two speakers.
#[derive(Default)]
pub struct Conversation {
    pub system: Vec<Value>,
    /// Whether the assistant speaks, and the blocks of its or the user's neighbouring messages.
    pub turns: Vec<(bool, Vec<Value>)>,
}

impl Request {
    pub fn conversation(
        &self,
        blocks_of: impl Fn(&Message) -> Result<Vec<Value>>,
    ) -> Result<Conversation> {
        let mut conversation = Conversation::default();
        for message in &self.input.messages {
            let (blocks, is_assistant) = (blocks_of(message)?, message.role == "assistant");
            match conversation.turns.last_mut() {
                _ if message.role == "system" => conversation.system.extend(blocks),
                Some((speaker, turn)) if *speaker == is_assistant => turn.extend(blocks),
                _ => conversation.turns.push((is_assistant, blocks)),
            }
        }
        Ok(conversation)
    }

    /// Each action's name, description and schema; `None` without actions.
    pub fn declarations(&self, schema_key: &str) -> Option<Vec<Value>> {
        let declarations = self.input.actions.iter().map(|(name, action)| {
            object! {
                "name" => name,
                "description" => action.description.defined().cloned().unwrap_or("".into()),
                schema_key => &action.input_schema,
            }
        });
        (!self.input.actions.is_empty()).then(|| declarations.collect())
    }

    /// Writes the generation fields that are set, under a protocol's names for `temperature`,
    /// `topP`, `topK`, `maxTokens`, `stop` and `seed`.
    pub fn add_generation(&self, target: &mut Object, names: [&str; 6]) {
        let generation = &self.input.common.generation;
        let values: [Value; 6] = [
            generation.temperature.into(),
            generation.top_p.into(),
            generation.top_k.into(),
            generation.max_tokens.into(),
            generation.stop.as_ref().map(Value::from_iter).into(),
            generation.seed.into(),
        ];
        names.into_iter().zip(values).for_each(|(name, value)| target.insert_defined(name, value));
    }
}

/// The blocks that protocol `kind` left under `key` in a reply's metadata, to be sent back as
/// they came: vendors sign them.
pub fn replayed_blocks(message: &Message, kind: &str, key: &str) -> Result<Option<Vec<Value>>> {
    let [provider, blocks] = message.metadata.fields(["provider", key])?;
    let blocks = if provider == kind.into() { blocks.items()? } else { None };
    Ok(blocks.map(std::rc::Rc::unwrap_or_clone))
}

/// The blocks of a message that is not replayed: its content, then its tool calls.
pub fn portable_blocks(
    message: &Message,
    text_block: impl Fn(&Value) -> Value,
    call_block: impl Fn(&ActionRequest) -> Value,
) -> Result<Vec<Value>> {
    let mut blocks = match message.content.items()? {
        Some(items) => items.to_vec(),
        None if message.content.is_truthy() => vec![text_block(&message.content)],
        None => Vec::new(),
    };
    blocks.extend(action_requests(message)?.iter().flatten().map(call_block));
    Ok(blocks)
}

/// The tool calls that the caller recorded in a message's metadata.
pub fn action_requests(message: &Message) -> Result<Option<Vec<ActionRequest>>> {
    optional(&message.metadata.get("actionRequests")?, |requests| {
        let requests = INPUT.list(requests, "metadata.actionRequests")?;
        requests.iter().map(|request| ActionRequest::read(INPUT, request)).collect()
    })
}
