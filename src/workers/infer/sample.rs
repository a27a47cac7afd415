//! `INFER.REASONING.SAMPLE`: one model call, and the check of what it asks for or answers.

use super::call::Call;
use super::input::SampleInput;
use super::{call_ids, strict};
use crate::error::Result;
use crate::value::Value;

pub async fn run(call: &Call, input: &Value) -> Result<Value> {
    let SampleInput { common, actions, output_format, reports_mistakes, .. } =
        SampleInput::check(input)?;
    let request = match call.setup.default_generation(&common.generation.value)? {
        Some(generation) => input.spread(&object! { "generation" => generation })?,
        None => input.clone(),
    };
    let mend = |output| if reports_mistakes { call_ids::mended(output, input) } else { Ok(output) };
    let mut reply = call.model(&common.model, request, None, &mend).await?;
    if !reports_mistakes {
        reply.refuse_mistakes(|name| actions.contains_key(name))?;
    }
    for request in &mut reply.requests {
        match actions.get(&request.name) {
            None => {
                request.mistake = Some(format!("There is no tool called {}.", request.name).into())
            }
            Some(action) if action.is_strict => {
                request.arguments =
                    strict::without_omitted(&request.arguments, &action.input_schema)?;
            }
            Some(_) => {}
        }
    }
    let Some(format) = output_format else { return Ok(reply.output()) };
    let verdict = match format.content_of(&reply) {
        Ok(content) => object! { "structuredContent" =>? content },
        Err(error) => match error.code_and_message("InferError") {
            Some((_, problem)) if reports_mistakes => object! { "mistake" => problem },
            _ => return Err(error),
        },
    };
    reply.output().spread(&verdict)
}
