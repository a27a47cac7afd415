//! `fromAiSdk`.

use crate::error::Result;
use crate::value::Value;
use crate::workers::infer::providers::ai_sdk;

exports![prepare, read_result, read_stream, delta, rethrow];

fn prepare(model: Value, input: Value, to_url: Value) -> Result<Value> {
    ai_sdk::prepare(&model, &input, &to_url)
}

fn read_result(expectation: Value, result: Value) -> Result<Value> {
    ai_sdk::read_result(&expectation, &result)
}

fn read_stream(expectation: Value, parts: Value) -> Result<Value> {
    ai_sdk::read_stream(&expectation, &parts)
}

fn delta(part: Value, call_ids: Value) -> Result<Value> {
    ai_sdk::delta(&part, &call_ids).map(Value::from)
}

fn rethrow(expectation: Value, error: Value, headers: Value, is_part: bool) -> Result<()> {
    Err(ai_sdk::translate_error(&expectation, error, headers, is_part)?)
}
