//! The parts of a request that the protocols build alike.

use std::collections::HashSet;

use super::history::Turn;
use super::presets::Dialect;
use super::schema::Subset;
use crate::error::Result;
use crate::value::{Object, Text, Value, json};
use crate::workers::infer::check::INPUT;
use crate::workers::infer::input::{Action, SampleInput, ToolChoice};
use crate::workers::infer::output_format::OutputFormat;

/// The fields of `generation`, in the order in which [`Request::add_generation`] takes their names.
const GENERATION: [&str; 6] = ["temperature", "topP", "topK", "maxTokens", "stop", "seed"];

pub struct Request {
    pub input: SampleInput,
    pub turns: Vec<Turn>,
    pub streams: bool,
    pub dialect: &'static Dialect,
    pub has_preset: bool,
    /// The server's host name. What one server signed or encrypted, another refuses.
    pub server: Text,
    /// The provider option, as given.
    pub max_tokens_field: Value,
}

impl Request {
    /// The actions to declare. One named after a vendor's tool only receives that tool's calls.
    pub fn functions(&self) -> Result<Vec<(&Text, &Action)>> {
        let mut built_in = HashSet::new();
        for tool in self.input.common.model.vendor_tools.iter() {
            built_in.extend(tool.fields(["name", "type"])?.iter().find_map(Value::as_text));
        }
        Ok(self.input.actions.iter().filter(|(name, _)| !built_in.contains(*name)).collect())
    }

    /// `ours`, and then the vendor's own tools; `None` without any.
    pub fn with_vendor_tools(&self, mut ours: Vec<Value>) -> Option<Vec<Value>> {
        ours.extend(self.input.common.model.vendor_tools.iter().cloned());
        Some(ours).filter(|tools| !tools.is_empty())
    }

    /// Vendors refuse a choice where there are no tools.
    pub fn tool_choice(&self) -> Option<&ToolChoice> {
        let has_tools =
            !self.input.actions.is_empty() || !self.input.common.model.vendor_tools.is_empty();
        self.input.tool_choice.as_ref().filter(|_| has_tools)
    }

    /// Writes the generation fields that are set, under a protocol's names for [`GENERATION`]. One
    /// for which `vendor` has no name is refused.
    pub fn add_generation(
        &self,
        target: &mut Object,
        vendor: &str,
        names: [&str; 6],
    ) -> Result<()> {
        let generation = &self.input.common.generation;
        let values: [Value; 6] = [
            generation.temperature.into(),
            generation.top_p.into(),
            generation.top_k.into(),
            generation.max_tokens.into(),
            generation.stop.as_ref().map(Value::from_iter).into(),
            generation.seed.into(),
        ];
        for ((name, value), field) in names.into_iter().zip(values).zip(GENERATION) {
            if name.is_empty() && value.is_defined() {
                return Err(INPUT.error(format!("{vendor} does not support generation.{field}")));
            }
            target.insert_defined(name, value);
        }
        Ok(())
    }

    pub fn effort(&self) -> Option<&'static str> {
        self.input.common.generation.reasoning_effort
    }
}

/// An action's name and description, and its schema under `schema_key`.
pub fn declaration(
    name: &Text,
    action: &Action,
    schema_key: &str,
    subset: Subset,
) -> Result<Object> {
    Ok(Object::from_iter([
        ("name", name.into()),
        ("description", action.description.defined().cloned().unwrap_or("".into())),
        (schema_key, subset.fit_or_keep(&action.input_schema)?),
    ]))
}

/// The `name`, `schema` and `strict` of a format, as both of OpenAI's protocols take them.
pub fn named_schema(format: &OutputFormat, subset: Subset) -> Result<Value> {
    let subset = if format.is_strict { Subset::OpenAiStrict } else { subset };
    let schema = subset.fit_or_keep(&format.schema)?;
    Ok(object! { "name" => &format.name, "schema" => schema, "strict" => format.is_strict })
}

/// Asks in words for a format that the vendor cannot enforce.
pub fn format_instruction(format: &OutputFormat) -> Result<Value> {
    let schema = json::stringify(&format.schema)?.unwrap_or_default();
    Ok(format!("Give your final answer as JSON that satisfies this JSON Schema, with no other text:\n{schema}").into())
}

/// Lays `fields` over the object that the provider options may have put at `key`.
pub fn merge(body: &mut Object, key: &str, fields: Value) -> Result<()> {
    let merged = Value::from(body.get(key)).spread(&fields)?;
    body.insert(key, merged);
    Ok(())
}

/// For models whose effort is a number of tokens.
pub fn thinking_budget(effort: &str) -> u32 {
    match effort {
        "none" => 0,
        "minimal" => 512,
        "low" => 2048,
        "medium" => 8192,
        _ => 16384,
    }
}
