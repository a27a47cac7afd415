//! What a model's server may send, read as each protocol.

use crate::value::{Value, json};
use crate::workers::infer::providers::{self, Frame, FrameSplitter};

const KINDS: [&str; 4] = ["openai-compatible", "openai-responses", "anthropic", "gemini"];

/// An array stands for the frames of a stream, and anything else for a whole reply.
pub fn check_reply(reply: &Value) {
    match reply {
        Value::Array(frames) => {
            let data = |frame: &Value| frame.as_text().or(json::stringify(frame).unwrap());
            decode(&frames.iter().filter_map(data).map(Frame::Event).collect::<Vec<_>>());
        }
        _ => KINDS.iter().for_each(|&kind| drop(providers::read_reply(&expectation(kind), reply))),
    }
}

/// Where the network splits the bytes must change nothing.
pub fn check_stream(body: &[u8]) {
    let cut = |size| {
        let (mut splitter, mut frames) = (FrameSplitter::default(), Vec::new());
        body.chunks(size).map(Some).chain([None]).for_each(|it| splitter.split(it, &mut frames));
        frames
    };
    let frames = cut(usize::MAX);
    assert_eq!(frames, cut(1 + body.len() % 7));
    decode(&frames);
}

/// Of a request without tools or history.
fn expectation(kind: &str) -> Value {
    array![kind]
}

fn decode(frames: &[Frame]) {
    for kind in KINDS {
        let mut decoder = providers::decoder(&expectation(kind)).unwrap();
        drop(Value::from_iter(decoder.push(frames.to_vec())));
        drop(decoder.finish());
    }
}
