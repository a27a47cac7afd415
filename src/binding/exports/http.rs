//! `nativeFetch`, and the model calls that go through it.

use std::cell::RefCell;
use std::rc::Rc;

use reqwest::header::HeaderMap;

use super::providers::step;
use crate::backends::Io;
use crate::backends::http::{self, Transfer};
use crate::error::Result;
use crate::value::{Function, Text, Value};
use crate::workers::infer::providers::{self, Frame, FrameSplitter, MAX_REPLY_BYTES};

exports![fetch, model_reply, model_stream];

fn start<T: Send + 'static>(
    request: &Value,
    cut: impl FnMut(Option<&[u8]>, &mut Vec<T>) + Send + 'static,
) -> Result<Rc<Transfer<T>>> {
    Transfer::start(Io::of(request)?, http::request(request)?, cut).map(Rc::new)
}

fn cancel<T: Send + 'static>(transfer: Rc<Transfer<T>>) -> Function {
    Function::new(move |[]| {
        transfer.cancel();
        Ok(())
    })
}

fn status<T: Send + 'static>(transfer: &Rc<Transfer<T>>) -> Function {
    Function::method(transfer, |it, []| async move {
        let (status, headers) = it.head(false).await?;
        let is_ok = status.is_success();
        Ok(array![is_ok, u32::from(status.as_u16()), (!is_ok).then(|| pairs(&headers))])
    })
}

fn pairs(headers: &HeaderMap) -> Value {
    headers
        .iter()
        .map(|(name, it)| array![name.as_str(), Text::from_latin1(it.as_bytes())])
        .collect()
}

fn fetch(request: Value) -> Result<Value> {
    let is_redirect_wanted = request.get("redirect")? != "error".into();
    let transfer = start(&request, |chunk, pieces| pieces.extend(chunk.map(Text::from_latin1)))?;
    let head = Function::method(&transfer, move |it, []| async move {
        let (status, headers) = it.head(is_redirect_wanted).await?;
        Ok(object! {
            "status" => u32::from(status.as_u16()),
            "statusText" => status.canonical_reason().unwrap_or_default(),
            "headers" => pairs(&headers),
        })
    });
    let read = Function::method(&transfer, |it, []| async move {
        Ok(it.read().await?.map(|pieces| pieces.iter().map(Text::as_str).collect::<String>()))
    });
    Ok(object! { "head" => head, "read" => read, "cancel" => cancel(transfer) })
}

/// The whole body is one piece of text, or `None` as soon as it is too long.
fn model_reply(request: Value) -> Result<Value> {
    let mut body = Vec::new();
    let transfer = start(&request, move |chunk, pieces| match chunk {
        Some(_) if body.len() > MAX_REPLY_BYTES => pieces.push(None),
        Some(chunk) => body.extend_from_slice(chunk),
        None => {
            let text = String::from_utf8_lossy(&body);
            pieces.push(Some(Text::from_utf8(text.strip_prefix('\u{FEFF}').unwrap_or(&text))));
        }
    })?;
    let text = Function::method(&transfer, |it, []| async move {
        Ok(it.read().await?.and_then(|pieces| pieces.into_iter().next()?))
    });
    Ok(object! { "head" => status(&transfer), "text" => text, "cancel" => cancel(transfer) })
}

fn model_stream(request: Value, expectation: Value) -> Result<Value> {
    let decoder = Rc::new(RefCell::new(providers::decoder(&expectation)?));
    let mut splitter = FrameSplitter::default();
    let transfer = start(&request, move |chunk, frames| splitter.split(chunk, frames))?;
    let finishing = decoder.clone();
    let read = Function::method(&transfer, move |it, []| {
        let decoder = decoder.clone();
        async move {
            let frames = it.read().await?;
            Ok(step(&mut decoder.borrow_mut(), frames.is_none(), frames.unwrap_or_default()))
        }
    });
    let text = Function::method(&transfer, |it, []| async move {
        Ok(match it.read().await?.and_then(|frames| frames.into_iter().next()) {
            Some(Frame::Whole(text) | Frame::Event(text)) => Some(text),
            _ => None,
        })
    });
    Ok(object! {
        "head" => status(&transfer),
        "text" => text,
        "read" => read,
        "finish" => Function::new(move |[]| finishing.borrow_mut().finish()),
        "cancel" => cancel(transfer),
    })
}
