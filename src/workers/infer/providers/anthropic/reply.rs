//! A finished message, and what it was billed for.

use super::KIND;
use crate::error::Result;
use crate::value::Value;
use crate::workers::infer::check::REPLY;
use crate::workers::infer::providers::completion::{
    Bill, Calls, Completion, Finish, counters, fields_if_any, list_if_any,
};
use crate::workers::infer::providers::expectation::Expectation;

/// `ending` has the message's `stop_reason` and what goes with it.
pub fn completion(
    blocks: &[Value],
    ending: &Value,
    expectation: &Expectation,
) -> Result<Completion> {
    let finish = finish(ending)?;
    let (mut content, mut reasoning) = (String::new(), String::new());
    let (mut calls, mut kept, mut is_called_by_code) = (Calls::new(expectation), Vec::new(), false);
    for block in blocks {
        let keys = ["type", "text", "thinking", "id", "name", "input", "caller"];
        let [kind, text, thinking, id, name, input, caller] =
            REPLY.fields(block, "content block", keys)?;
        let mut block = block.clone();
        match kind.as_text().as_deref() {
            Some("text") => content.push_str(&REPLY.string(&text, "text")?),
            Some("thinking") => reasoning.extend(thinking.as_text().as_deref()),
            // A call that went back without its result would be refused.
            Some("tool_use") if !finish.is_complete() => continue,
            Some("tool_use") => {
                let call = calls.add(&id, &name, &input)?;
                block = block.spread(&object! { "id" => &call.id, "input" => &call.arguments })?;
                is_called_by_code |= caller.get("tool_id")?.is_defined();
            }
            // A call of the vendor's own tool, cut off amid its input.
            _ if input.is_string() && !finish.is_complete() => continue,
            _ => {}
        }
        kept.push(block);
    }
    let container = is_called_by_code.then(|| ending.get("container")?.get("id")).transpose()?;
    let metadata =
        object! { "provider" => KIND, "contentBlocks" => kept, "container" =>? container };
    Ok(Completion {
        content: content.into(),
        reasoning,
        metadata: Some(metadata),
        calls: calls.list,
        finish,
    })
}

pub fn finish(ending: &Value) -> Result<Finish> {
    let [reason, details] = ending.fields(["stop_reason", "stop_details"])?;
    Ok(match reason.as_text().as_deref() {
        Some("end_turn" | "stop_sequence") => Finish::Stop,
        Some("max_tokens" | "model_context_window_exceeded") => Finish::Length,
        // A paused turn is unfinished too, and a later request can go on with it.
        Some("pause_turn" | "compaction" | "server_timeout") => Finish::Length,
        Some("tool_use") => Finish::Act,
        Some(reason @ ("refusal" | "schema_enforcement_failed")) => {
            Finish::failed(reason, &details.get("explanation")?, reason == "refusal")
        }
        _ => return Err(REPLY.error("Unsupported or missing Anthropic stop reason")),
    })
}

pub fn bill(usage: &Value) -> Result<Bill> {
    let keys =
        ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
    let mut counts = counters(usage, keys)?;
    let [details, iterations] = usage.fields(["output_tokens_details", "iterations"])?;
    let mut used_other_models = false;
    for iteration in list_if_any(&iterations, "usage.iterations")?.iter() {
        match iteration.get("type")?.as_text().as_deref() {
            // The counters at the top leave a compaction out, though it is charged.
            Some("compaction") => {
                for (count, more) in counts.iter_mut().zip(counters(iteration, keys)?) {
                    *count = count
                        .iter()
                        .copied()
                        .chain(more)
                        .reduce(|sum, more| sum.saturating_add(more).min(1 << 53));
                }
            }
            Some("advisor_message" | "fallback_message") => used_other_models = true,
            _ => {}
        }
    }
    let [uncached, cache_written, cache_read, output] = counts;
    let input = uncached.map(|count| count + cache_written.unwrap_or(0) + cache_read.unwrap_or(0));
    let [thinking] = fields_if_any(&details, "output_tokens_details", ["thinking_tokens"])?;
    let usage = object! {
        "inputTokens" =>? input,
        "outputTokens" =>? output,
        "totalTokens" =>? input.zip(output).map(|(input, output)| input + output),
        "cachedInputTokens" =>? cache_read,
        "cacheWriteInputTokens" =>? cache_written.filter(|&count| count > 0),
        "reasoningTokens" =>? thinking.present(),
    };
    Ok(Bill { usage, used_other_models })
}
