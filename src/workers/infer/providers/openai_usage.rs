//! Usage in both of OpenAI's protocols, wherever the servers that imitate them put it.

use super::completion::Bill;
use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::infer::check::REPLY;

const INPUT: &[&str] = &["prompt_tokens", "input_tokens"];
const OUTPUT: &[&str] = &["completion_tokens", "output_tokens"];
const CACHED: &[&str] = &[
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    // DeepSeek, Moonshot, and two of Mistral's.
    "prompt_cache_hit_tokens",
    "cached_tokens",
    "num_cached_tokens",
    "prompt_token_details.cached_tokens",
];
const CACHE_WRITTEN: &[&str] = &[
    "prompt_tokens_details.cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
    // Qwen.
    "prompt_tokens_details.cache_creation_input_tokens",
];
const REASONING: &[&str] = &[
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",
    "reasoning_tokens",
];

/// Input includes cached tokens and output includes reasoning, also where xAI counts them apart.
pub fn read(usage: &Value) -> Result<Bill> {
    if usage.is_nullish() {
        return Ok(Bill::default());
    }
    REPLY.object(usage, "usage")?;
    let usage = usage.snapshot()?;
    let counter = |places: &[&str], label| {
        let at = |place: &&str| {
            let path: Vec<Text> = place.split('.').map(Text::from).collect();
            usage.own_path(&path).ok().filter(|count| !count.is_nullish())
        };
        places.iter().find_map(at).map(|count| REPLY.integer(&count, label, 0..)).transpose()
    };
    let mut input = counter(INPUT, "usage.inputTokens")?;
    let mut output = counter(OUTPUT, "usage.outputTokens")?;
    let total = counter(&["total_tokens"], "usage.totalTokens")?;
    let cached = counter(CACHED, "usage.cachedInputTokens")?;
    let reasoning = counter(REASONING, "usage.reasoningTokens")?;
    if let (Some(input), Some(cached)) = (&mut input, cached)
        && cached > *input
    {
        *input += cached;
    }
    if let (Some(input), Some(output), Some(reasoning)) = (input, &mut output, reasoning)
        && total == Some(input + *output + reasoning)
    {
        *output += reasoning;
    }
    let written = counter(CACHE_WRITTEN, "usage.cacheWriteInputTokens")?;
    let usage = object! {
        "inputTokens" =>? input,
        "outputTokens" =>? output,
        "totalTokens" =>? total,
        "cachedInputTokens" =>? cached,
        "cacheWriteInputTokens" =>? written.filter(|&count| count > 0),
        "reasoningTokens" =>? reasoning,
    };
    Ok(usage.into())
}
