//! `createHttpProvider`.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::SystemTime;

use crate::error::Result;
use crate::value::{Function, Text, Value};
use crate::workers::infer::providers::retry::{Refusal, Retry};
use crate::workers::infer::providers::{self, Decoder};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "settings" => Function::new(|[options]| providers::settings(&options)),
        "prepare" => Function::new(|[settings, options, input, streams]| {
            providers::prepare(&settings, &options, &input, streams.is_truthy())
        }),
        "readReply" => Function::new(|[kind, reply]| providers::read_reply(&kind, &reply)),
        "decoder" => Function::new(|[kind]| providers::decoder(&kind).map(decoder_object)),
        "retryDelay" => Function::new(|[retry, failures, status, retry_after, retry_after_ms]| {
            let failures = failures.as_number().unwrap_or_default() as u32;
            let refusal = Refusal { status, retry_after, retry_after_ms };
            Ok(Retry::read(&retry)?.delay_ms(failures, &refusal, SystemTime::now()))
        }),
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
    let push = Function::new(move |[chunk]| {
        let bytes = chunk.as_text().map(latin1_bytes);
        let mut decoder = decoder.borrow_mut();
        let deltas = decoder.push(bytes.as_deref());
        let progressed = deltas.iter().any(|delta| delta.is_progress());
        Ok(array![Value::from_iter(deltas), progressed, decoder.wants_more()])
    });
    object! { "push" => push, "finish" => Function::new(move |[]| finishing.borrow_mut().finish()) }
}

/// Bytes cross as a string with one character for each.
fn latin1_bytes(text: Text) -> Vec<u8> {
    if text.is_ascii() {
        text.as_bytes().to_vec()
    } else {
        text.chars().map(|it| it as u8).collect()
    }
}
