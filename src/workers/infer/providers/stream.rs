//! Turns the bytes of a streamed reply into deltas and, at the end, a SAMPLE output.
//!
//! A fault waits until the deltas before it have been handed out, so the consumer sees the same
//! events wherever the network split the bytes.

use super::completion::{self, Completion};
use super::sse::{FrameTooLarge, Framer};
use crate::error::{Error, Result};
use crate::value::{Text, Value, json};
use crate::workers::infer::check::{REPLY, infer_error};

/// A reply is gathered in memory, so an endless one must be cut off.
pub const MAX_REPLY_BYTES: usize = 256 << 20;

/// Gathers one protocol's frames into a reply.
pub trait Assembler {
    /// Takes the data of one frame, and adds the deltas that it holds.
    fn accept(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<()>;
    /// Whether the protocol's end marker has come.
    fn has_ended(&self) -> bool;
    fn finish(&mut self) -> Result<Completion>;
    /// The `Usage` reported so far.
    fn usage(&self) -> Result<Option<Value>>;
}

/// The data of a frame, or the limit that the stream has passed.
pub type Frame = Result<Text, &'static str>;

/// The half of decoding that holds no [`Value`], and so can be done on any thread.
#[derive(Default)]
pub struct Cutter {
    framer: Framer,
    byte_count: usize,
}

impl Cutter {
    /// Adds the frames that `chunk` completes. `None` is the end of the body.
    pub fn cut(&mut self, mut chunk: Option<&[u8]>, frames: &mut Vec<Frame>) {
        self.byte_count += chunk.map_or(0, <[u8]>::len);
        if self.byte_count > MAX_REPLY_BYTES {
            return frames.push(Err("Provider stream exceeds 256 MiB"));
        }
        loop {
            let frame = match &mut chunk {
                Some(bytes) => self.framer.next(bytes),
                None => self.framer.finish(),
            };
            match frame {
                Ok(Some(data)) => frames.push(Ok(Text::from_utf8(&data))),
                Ok(None) => return,
                Err(FrameTooLarge) => return frames.push(Err("Provider SSE frame exceeds 1 MiB")),
            }
        }
    }
}

pub struct Decoder {
    assembler: Box<dyn Assembler>,
    fault: Option<Error>,
}

impl Decoder {
    pub(super) fn new(assembler: Box<dyn Assembler>) -> Self {
        Self { assembler, fault: None }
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
            let data = frame.map_err(|limit| REPLY.error(limit));
            if let Err(fault) = data.and_then(|data| self.assembler.accept(&data, &mut deltas)) {
                deltas.truncate(count);
                self.fault = Some(fault);
            }
        }
        deltas
    }

    /// Whether more bytes could still change the outcome.
    pub fn wants_more(&self) -> bool {
        self.fault.is_none() && !self.assembler.has_ended()
    }

    pub fn finish(&mut self) -> Result<Value> {
        let completion = self.fault.take().map_or_else(|| self.assembler.finish(), Err);
        completion::output(completion, self.assembler.usage())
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
}

impl Delta {
    /// Whether the model generated anything, as opposed to the server showing signs of life.
    pub fn is_progress(&self) -> bool {
        let (Self::Text(piece) | Self::Reasoning(piece) | Self::Action { arguments: piece, .. }) =
            self;
        !piece.is_empty()
    }
}

impl From<Delta> for Value {
    fn from(delta: Delta) -> Self {
        match delta {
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
