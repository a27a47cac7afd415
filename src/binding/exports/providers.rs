//! `createHttpProvider`.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::SystemTime;

use crate::error::Result;
use crate::value::{Function, Text, Value};
use crate::workers::infer::providers::retry::{Refusal, Retry};
use crate::workers::infer::providers::{self, Cutter, Decoder, Frame};

exports![settings, prepare, read_reply, decoder, retry_delay, fail];

fn settings(options: Value) -> Result<Value> {
    providers::settings(&options)
}

fn prepare(settings: Value, options: Value, input: Value, streams: bool) -> Result<Value> {
    providers::prepare(&settings, &options, &input, streams)
}

fn read_reply(kind: Value, reply: Value) -> Result<Value> {
    providers::read_reply(&kind, &reply)
}

fn decoder(kind: Value) -> Result<Value> {
    providers::decoder(&kind).map(decoder_object)
}

fn retry_delay(
    retry: Value,
    failures: usize,
    status: Value,
    retry_after: Value,
    retry_after_ms: Value,
    should_retry: Value,
) -> Result<Option<f64>> {
    let refusal = Refusal { status, retry_after, retry_after_ms, should_retry };
    Ok(Retry::read(&retry)?.delay_ms(failures as u32, &refusal, SystemTime::now()))
}

fn fail(fault: Text, status: Value) -> Result<()> {
    Err(providers::failure(&fault, &status))
}

/// The decoder sees only data that it parsed itself, so no host code runs while it is borrowed.
fn decoder_object(decoder: Decoder) -> Value {
    let decoder = Rc::new(RefCell::new(decoder));
    let finishing = decoder.clone();
    let cutter = RefCell::new(Cutter::default());
    let push = Function::new(move |[chunk]| {
        let (bytes, mut frames) = (chunk.as_text().map(|it| it.to_latin1()), Vec::new());
        cutter.borrow_mut().cut(bytes.as_deref(), &mut frames);
        Ok(step(&mut decoder.borrow_mut(), bytes.is_none(), frames))
    });
    object! { "push" => push, "finish" => Function::new(move |[]| finishing.borrow_mut().finish()) }
}

/// The deltas in `frames`, whether the model made progress, and whether to read on.
pub fn step(decoder: &mut Decoder, is_last: bool, frames: Vec<Frame>) -> Value {
    let deltas = decoder.push(frames);
    let progressed = deltas.iter().any(|delta| delta.is_progress());
    array![Value::from_iter(deltas), progressed, decoder.wants_more() && !is_last]
}
