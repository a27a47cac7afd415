//! `createHttpProvider`.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::SystemTime;

use crate::error::Result;
use crate::value::{Function, Value};
use crate::workers::infer::providers::retry::{Refusal, Retry};
use crate::workers::infer::providers::{self, Cutter, Decoder, Frame};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "settings" => Function::new(|[options]| providers::settings(&options)),
        "prepare" => Function::new(|[settings, options, input, streams]| {
            providers::prepare(&settings, &options, &input, streams.is_truthy())
        }),
        "readReply" => Function::new(|[kind, reply]| providers::read_reply(&kind, &reply)),
        "decoder" => Function::new(|[kind]| providers::decoder(&kind).map(decoder_object)),
        "retryDelay" => {
            Function::new(|[retry, failures, status, retry_after, retry_after_ms, should_retry]| {
                let failures = failures.as_number().unwrap_or_default() as u32;
                let refusal = Refusal { status, retry_after, retry_after_ms, should_retry };
                Ok(Retry::read(&retry)?.delay_ms(failures, &refusal, SystemTime::now()))
            })
        }
        "fail" => Function::new(|[fault, status]| -> Result<()> {
            Err(providers::failure(&fault.to_js_string()?, &status))
        }),
        _ => return None,
    })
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
