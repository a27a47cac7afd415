//! Turns the bytes of a streamed reply into deltas and, at the end, a SAMPLE output.
//!
//! A fault waits until the deltas before it have been handed out, so the consumer sees the same
//! events wherever the network split the bytes.

use super::Protocol;
use super::completion::{self, Bill, Completion};
use super::expectation::Expectation;
use super::sse::{FrameTooLarge, Framer};
use crate::error::{Error, Result};
use crate::value::{Text, Value, json};
use crate::workers::infer::check::{REPLY, infer_error};
use crate::workers::infer::content::text_of;
use crate::workers::infer::reply::ActionRequest;

/// A reply is gathered in memory, so an endless one must be cut off.
pub const MAX_REPLY_BYTES: usize = 256 << 20;

/// Gathers one protocol's frames into a reply.
pub trait Assembler {
    /// Takes the data of one frame, and adds the deltas that it holds.
    fn accept(
        &mut self,
        data: &str,
        expectation: &Expectation,
        deltas: &mut Vec<Delta>,
    ) -> Result<()>;
    /// Whether the protocol's end marker has come.
    fn has_ended(&self) -> bool;
    fn finish(&mut self, expectation: &Expectation) -> Result<Completion>;
    /// What has been reported so far.
    fn bill(&self) -> Result<Bill>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Frame {
    /// The data of one event.
    Event(Text),
    /// A body that is JSON, from a server that refused or that does not stream.
    Whole(Text),
    /// The limit that the stream has passed.
    TooLarge(&'static str),
}

/// The half of decoding that holds no [`Value`], and so can be done on any thread.
#[derive(Default)]
pub struct FrameSplitter {
    framer: Framer,
    /// The body so far, once its first character has shown it to be JSON.
    whole: Option<Vec<u8>>,
    has_begun: bool,
    byte_count: usize,
}

impl FrameSplitter {
    /// Adds the frames that `chunk` completes. `None` is the end of the body.
    pub fn split(&mut self, chunk: Option<&[u8]>, frames: &mut Vec<Frame>) {
        let event = |data: String| Frame::Event(Text::from_utf8(&data));
        let Some(mut bytes) = chunk else {
            let whole =
                self.whole.take().map(|body| Text::from_utf8(&String::from_utf8_lossy(&body)));
            return frames
                .extend(whole.map(Frame::Whole).or_else(|| self.framer.finish().map(event)));
        };
        self.byte_count += bytes.len();
        if self.byte_count > MAX_REPLY_BYTES {
            return frames.push(Frame::TooLarge("Provider stream exceeds 256 MiB"));
        }
        if !self.has_begun
            && let Some(start) = bytes.iter().position(u8::is_ascii_graphic)
        {
            self.has_begun = true;
            if matches!(bytes[start], b'{' | b'[') {
                (self.whole, bytes) = (Some(Vec::new()), &bytes[start..]);
            }
        }
        if let Some(body) = &mut self.whole {
            return body.extend_from_slice(bytes);
        }
        loop {
            match self.framer.next(&mut bytes) {
                Ok(Some(data)) => frames.push(event(data)),
                Ok(None) => return,
                Err(FrameTooLarge) => {
                    return frames.push(Frame::TooLarge("Provider SSE frame exceeds 64 MiB"));
                }
            }
        }
    }
}

pub struct Decoder {
    protocol: &'static dyn Protocol,
    expectation: Expectation,
    assembler: Box<dyn Assembler>,
    /// Set by a fault, or by a reply that came whole.
    outcome: Option<Result<Value>>,
}

impl Decoder {
    pub(super) fn new(protocol: &'static dyn Protocol, expectation: Expectation) -> Self {
        Self { protocol, expectation, assembler: protocol.assembler(), outcome: None }
    }

    /// The deltas in `frames`, up to the end marker or a fault.
    pub fn push(&mut self, frames: Vec<Frame>) -> Vec<Delta> {
        let mut deltas = Vec::new();
        for frame in frames {
            if !self.wants_more() {
                break;
            }
            // A frame with a fault yields nothing.
            let count = deltas.len();
            let accepted = match frame {
                Frame::Event(data) => self.assembler.accept(&data, &self.expectation, &mut deltas),
                Frame::Whole(body) => self.accept_whole(&body, &mut deltas),
                Frame::TooLarge(limit) => Err(REPLY.error(limit)),
            };
            if let Err(fault) = accepted {
                deltas.truncate(count);
                self.outcome =
                    Some(completion::output(Err(fault), self.assembler.bill(), &self.expectation));
            }
        }
        deltas
    }

    fn accept_whole(&mut self, body: &str, deltas: &mut Vec<Delta>) -> Result<()> {
        let reply = json::parse(body).map_err(|_| super::failure("invalidJson"))?;
        // Gemini sends its chunks as an array where a proxy has dropped `alt=sse`.
        if let Value::Array(chunks) = &reply {
            return chunks.iter().try_for_each(|chunk| {
                self.assembler.accept(
                    &json::stringify(chunk)?.unwrap_or_default(),
                    &self.expectation,
                    deltas,
                )
            });
        }
        let completion = self.protocol.read_reply(&reply, &self.expectation);
        if let Ok(Completion { reasoning, content, calls, .. }) = &completion {
            let texts =
                [Delta::Reasoning(reasoning.as_str().into()), Delta::Text(text_of(content)?)];
            deltas.extend(texts.into_iter().filter(Delta::is_progress));
            for (index, call) in (0..).zip(calls) {
                deltas.push(Delta::of_whole_call(index, call)?);
            }
        }
        self.outcome =
            Some(completion::output(completion, self.protocol.bill(&reply), &self.expectation));
        Ok(())
    }

    /// Whether more bytes could still change the outcome.
    pub fn wants_more(&self) -> bool {
        self.outcome.is_none() && !self.assembler.has_ended()
    }

    pub fn finish(&mut self) -> Result<Value> {
        self.outcome.take().unwrap_or_else(|| {
            let completion = self.assembler.finish(&self.expectation);
            completion::output(completion, self.assembler.bill(), &self.expectation)
        })
    }
}

/// The next piece of a reply.
pub enum Delta {
    Text(Text),
    Reasoning(Text),
    /// `id` and `name` are `undefined` where the protocol has none.
    Action {
        index: i64,
        id: Value,
        name: Value,
        arguments: Text,
    },
    /// Work that is not for the consumer, such as the input of a tool that the vendor runs.
    Unseen,
}

impl Delta {
    pub fn of_whole_call(index: i64, call: &ActionRequest) -> Result<Self> {
        let arguments = json::stringify(&call.arguments)?.unwrap_or_default();
        Ok(Self::Action { index, id: (&call.id).into(), name: (&call.name).into(), arguments })
    }

    /// Whether the model generated anything, as opposed to the server showing signs of life.
    pub fn is_progress(&self) -> bool {
        match self {
            Self::Text(piece) | Self::Reasoning(piece) | Self::Action { arguments: piece, .. } => {
                !piece.is_empty()
            }
            Self::Unseen => true,
        }
    }
}

impl From<Delta> for Value {
    fn from(delta: Delta) -> Self {
        match delta {
            Delta::Unseen => Self::Undefined,
            Delta::Text(text) => object! { "type" => "text_delta", "delta" => text },
            Delta::Reasoning(text) => object! { "type" => "reasoning_delta", "delta" => text },
            Delta::Action { index, id, name, arguments } => object! {
                "type" => "action_delta",
                "index" => index,
                "id" =>? id,
                "name" =>? name,
                "delta" => arguments,
            },
        }
    }
}

pub fn parse_frame(data: &str) -> Result<Value> {
    let invalid = || REPLY.error("Provider stream frame is not a JSON object");
    json::parse(data).ok().filter(Value::is_object).ok_or_else(invalid)
}

/// The body ended before the reply did.
pub fn incomplete(message: &str) -> Error {
    infer_error("INCOMPLETE_MODEL_OUTPUT", message)
}
