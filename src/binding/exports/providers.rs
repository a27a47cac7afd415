//! `createHttpProvider`.

use std::cell::RefCell;
use std::rc::Rc;

use crate::error::Result;
use crate::value::{Function, Text, Value, json};
use crate::workers::infer::providers::{self, Decoder, Delta, Frame, FrameSplitter};

exports![settings, prepare, read_reply, decoder, deliver, fail];

fn settings(options: Value) -> Result<Value> {
    providers::settings::read(&options)
}

fn prepare(settings: Value, options: Value, input: Value, streams: bool) -> Result<Value> {
    providers::prepare(&settings, &options, &input, streams)
}

fn read_reply(expectation: Value, text: Text) -> Result<Value> {
    let reply = json::parse(&text).map_err(|_| providers::failure("invalidJson"))?;
    providers::read_reply(&expectation, &reply)
}

fn decoder(expectation: Value) -> Result<Value> {
    providers::decoder(&expectation).map(decoder_object)
}

async fn deliver(delivery: Value, retry: Value, expectation: Value) -> Result<()> {
    providers::retry::deliver(delivery, retry, expectation).await
}

fn fail(fault: Text) -> Result<()> {
    Err(providers::failure(&fault))
}

/// The decoder sees only data that it parsed itself, so no host code runs while it is borrowed.
fn decoder_object(decoder: Decoder) -> Value {
    let decoder = Rc::new(RefCell::new(decoder));
    let finishing = decoder.clone();
    let splitter = RefCell::new(FrameSplitter::default());
    let push = Function::new(move |[chunk]| {
        let (bytes, mut frames) = (chunk.as_text().map(|it| it.to_latin1()), Vec::new());
        splitter.borrow_mut().split(bytes.as_deref(), &mut frames);
        Ok(step(&mut decoder.borrow_mut(), bytes.is_none(), frames))
    });
    object! { "push" => push, "finish" => Function::new(move |[]| finishing.borrow_mut().finish()) }
}

/// The deltas in `frames`, whether the model made progress, and whether to read on.
pub fn step(decoder: &mut Decoder, is_last: bool, frames: Vec<Frame>) -> Value {
    let deltas = decoder.push(frames);
    let progressed = deltas.iter().any(|delta| delta.is_progress());
    let shown = deltas.into_iter().filter(|delta| !matches!(delta, Delta::Unseen));
    array![Value::from_iter(shown), progressed, decoder.wants_more() && !is_last]
}
