//! What a language model gives: a result, the parts of a stream, or an error.

use std::collections::HashMap;
use std::time::SystemTime;

use super::KIND;
use crate::error::{Error, Result};
use crate::value::{Object, Value, json};
use crate::workers::infer::check::REPLY;
use crate::workers::infer::providers::complaint::Complaint;
use crate::workers::infer::providers::completion::{
    self, Bill, Calls, Completion, Finish, read_arguments,
};
use crate::workers::infer::providers::expectation::Expectation;
use crate::workers::infer::providers::history::IdRule;
use crate::workers::infer::providers::stream::{Delta, incomplete};

/// The SAMPLE output for the result of `doGenerate`.
pub fn read_result(expectation: &Value, result: &Value) -> Result<Value> {
    let expectation = Expectation::read(expectation)?;
    completion::output(
        read_completion(result, &expectation),
        bill(&result.get("usage")?),
        &expectation,
    )
}

/// The SAMPLE output for all the `parts` of a stream.
pub fn read_stream(expectation: &Value, parts: &Value) -> Result<Value> {
    let rows = parts.rows(["type", "id", "delta", "providerMetadata"], [])?.unwrap_or_default();
    let (mut content, mut ending) = (Vec::<(Value, String)>::new(), None);
    // Where in `content` each text and each reasoning is. An id may be used again after its end.
    let mut places = HashMap::new();
    for (part, [kind, id, delta, metadata], []) in rows {
        let kind = kind.as_text().unwrap_or_default();
        match kind.split_once('-') {
            Some((sort @ ("text" | "reasoning"), step @ ("start" | "delta" | "end"))) => {
                let key = (sort == "text", id.as_text());
                let at = *places.entry(key.clone()).or_insert_with(|| {
                    content.push((object! { "type" => sort }, String::new()));
                    content.len() - 1
                });
                let (block, text) = &mut content[at];
                text.extend(delta.as_text().as_deref());
                *block = block.spread(&object! { "providerMetadata" =>? metadata.present() })?;
                if step == "end" {
                    places.remove(&key);
                }
            }
            _ if kind == "finish" => ending = Some(part),
            _ => content.push((part, String::new())),
        }
    }
    let ending = ending.ok_or_else(|| incomplete("Provider stream ended before its finish"))?;
    let content = content.into_iter().map(|(part, text)| part.spread(&object! { "text" => text }));
    read_result(
        expectation,
        &ending.spread(&object! { "content" => content.collect::<Result<Value>>()? })?,
    )
}

/// The delta in one part of a stream, if any. `call_ids` is an array that lasts for the stream.
pub fn delta(part: &Value, call_ids: &Value) -> Result<Option<Delta>> {
    let keys = ["type", "delta", "id", "toolCallId", "toolName", "input", "providerExecuted"];
    let [kind, delta, id, call_id, name, input, is_vendors] = part.fields(keys)?;
    let text = delta.as_text().unwrap_or_default();
    let index_of = |id: &Value| -> Result<_> {
        Ok(call_ids
            .call_method("indexOf", std::slice::from_ref(id))?
            .as_integer()
            .filter(|&at| at >= 0))
    };
    let begin = |id: Value, arguments| -> Result<_> {
        let count = call_ids.call_method("push", std::slice::from_ref(&id))?.as_integer();
        Ok(count.map(|count| Delta::Action { index: count - 1, id, name: name.clone(), arguments }))
    };
    Ok(match kind.as_text().as_deref() {
        Some("text-delta") => Some(Delta::Text(text)),
        Some("reasoning-delta") => Some(Delta::Reasoning(text)),
        _ if is_vendors.is_truthy() => None,
        Some("tool-input-start") => begin(id, text)?,
        Some("tool-input-delta") => {
            index_of(&id)?.map(|index| Delta::Action { index, id, name, arguments: text })
        }
        Some("tool-call") if index_of(&call_id)?.is_none() => {
            begin(call_id, input.as_text().unwrap_or_default())?
        }
        _ => None,
    })
}

/// The SDK's error for a refusal holds the request and has the body for its message, so it becomes
/// one of ours. So does what a stream reports as a part. `headers` has a method `get`.
pub fn translate_error(
    expectation: &Value,
    error: Value,
    headers: Value,
    is_part: bool,
) -> Result<Error> {
    let expectation = Expectation::read(expectation)?;
    let [status, text, message, code, kind] =
        error.fields(["statusCode", "responseBody", "message", "code", "type"])?;
    if status.as_integer().is_some_and(|status| status >= 300) {
        let response = object! { "status" => status, "headers" => headers, "text" => text };
        return Ok(
            Complaint::of_response(&response, SystemTime::now())?.into_http_error(&expectation)
        );
    }
    if !is_part && status.is_undefined() {
        return Ok(Error::Thrown(error));
    }
    let [message, code, kind] = [message, code, kind].map(|it| it.as_text());
    let body = object! { "message" => message.or(error.as_text()), "code" => code, "type" => kind };
    Ok(Complaint::of_body(&body).into_error(
        "MODEL_ERROR",
        "Model provider reported an error",
        &expectation,
    ))
}

fn read_completion(result: &Value, expectation: &Expectation) -> Result<Completion> {
    let [content, reason] = REPLY.fields(result, "result", ["content", "finishReason"])?;
    let [unified, raw] = reason.fields(["unified", "raw"])?;
    let reason = unified.as_text().or(reason.as_text()).unwrap_or_default();
    let finish = match reason.as_str() {
        "stop" | "tool-calls" => Finish::Stop,
        "length" => Finish::Length,
        // `other` is also what a stream gives that broke off.
        _ => Finish::failed(
            raw.as_text().as_ref().unwrap_or(&reason),
            &Value::Undefined,
            reason == "content-filter",
        ),
    };
    let (mut text, mut calls, mut kept) = (String::new(), Calls::new(expectation), Vec::new());
    for part in REPLY.list(&content, "content")?.iter() {
        let keys = [
            "type",
            "text",
            "toolCallId",
            "toolName",
            "input",
            "result",
            "providerExecuted",
            "providerMetadata",
        ];
        let [kind, said, id, name, input, result, is_vendors, metadata] = part.fields(keys)?;
        let mut replayed = Object::from_iter([("type", &kind)]);
        match kind.as_text().as_deref() {
            Some("text") if said.is_truthy() => {
                text.push_str(&REPLY.string(&said, "text")?);
                replayed.insert("text", said);
            }
            Some("reasoning") => replayed.insert("text", said),
            Some("tool-call") if is_vendors.is_truthy() => {
                let input = read_arguments(&input).unwrap_or(input);
                replayed.extend([
                    ("toolCallId", id),
                    ("toolName", name),
                    ("input", input),
                    ("providerExecuted", is_vendors),
                ]);
            }
            Some("tool-call") if finish.is_complete() => {
                let call = calls.add(&id, &name, &input)?;
                let (id, input) = (IdRule::Word.fit(&call.id), call.arguments.clone());
                replayed.extend([("toolCallId", id.into()), ("toolName", name), ("input", input)]);
            }
            Some("tool-result") => {
                let kind = if part.get("isError")?.is_truthy() { "error-json" } else { "json" };
                let output = object! { "type" => kind, "value" => result };
                replayed.extend([("toolCallId", id), ("toolName", name), ("output", output)]);
            }
            Some("custom") => replayed.insert("kind", part.get("kind")?),
            Some("file" | "reasoning-file") => {
                let [media_type, data] = part.fields(["mediaType", "data"])?;
                replayed.extend([("mediaType", media_type), ("data", as_base64(data)?)]);
            }
            _ => continue,
        }
        replayed.insert_defined("providerOptions", metadata.present());
        kept.push(Value::from(replayed));
    }
    // Runs store a reply as JSON, so what has no JSON goes now rather than on a resume.
    let kept = json::parse(&json::stringify(&kept.into())?.unwrap_or_default());
    let kept = kept.map_err(|_| REPLY.error("The reply is nested too deeply"))?;
    let metadata =
        Some(object! { "provider" => KIND, "server" => &expectation.server, "parts" => kept });
    Ok(Completion {
        content: text.into(),
        reasoning: String::new(),
        metadata,
        calls: calls.list,
        finish,
    })
}

/// A file's data is base64 text or bytes, which version 4 wraps.
fn as_base64(data: Value) -> Result<Value> {
    if data.is_plain_object() {
        return data.spread(&object! { "data" =>? as_base64(data.get("data")?)? });
    }
    if !data.is_object() {
        return Ok(data);
    }
    let numbers = data.call_method("join", &[])?.as_text().unwrap_or_default();
    let bytes: Vec<u8> = numbers.split(',').filter_map(|number| number.parse().ok()).collect();
    Ok(base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes).into())
}

/// Version 2 has flat counters.
fn bill(usage: &Value) -> Result<Bill> {
    let keys = ["inputTokens", "outputTokens", "reasoningTokens", "cachedInputTokens"];
    let [input, output, reasoning, cached] = usage.fields(keys)?;
    let [input_total, cache_read, cache_write] =
        input.fields(["total", "cacheRead", "cacheWrite"])?;
    let [output_total, output_reasoning] = output.fields(["total", "reasoning"])?;
    let either = |nested: Value, flat: Value| nested.as_integer().or(flat.as_integer());
    let (input, output) = (either(input_total, input), either(output_total, output));
    let usage = object! {
        "inputTokens" =>? input,
        "outputTokens" =>? output,
        "totalTokens" =>? input.zip(output).map(|(input, output)| input + output),
        "cachedInputTokens" =>? either(cache_read, cached),
        "cacheWriteInputTokens" =>? cache_write.as_positive(),
        "reasoningTokens" =>? either(output_reasoning, reasoning),
    };
    Ok(usage.into())
}
