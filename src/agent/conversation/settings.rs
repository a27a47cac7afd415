//! An agent node's fields, once they are evaluated. Those that are constants are checked when the
//! definition is compiled, by the same rules.

use crate::agent::diagnostic::Pointer;
use crate::agent::source::Part;
use crate::error::{Error, Result};
use crate::value::schema::{Schema, Subject};
use crate::value::{Text, Value};
use crate::workers::infer::input::{Message, message};

pub const KEYS: [&str; 8] = [
    "input",
    "instructions",
    "model",
    "thread",
    "maxSteps",
    "contextWindow",
    "outputFormat",
    "generation",
];

const DEFAULT_MAX_STEPS: u64 = 20;
/// In tokens. Nearly every model of today takes more, and one that does not says so.
const DEFAULT_CONTEXT_WINDOW: u64 = 100_000;

pub struct Settings {
    pub messages: Vec<Value>,
    pub instructions: Option<Text>,
    /// There is at least one. `undefined` stands for the INFER Worker's own.
    pub models: Vec<Value>,
    pub thread: Option<Text>,
    pub max_steps: u64,
    pub context_window: usize,
    pub output_format: Value,
    pub generation: Value,
}

impl Settings {
    /// `null` is as good as no value, so that a reference can have it as its default.
    pub fn read(evaluated: Value, at: &Pointer) -> Result<Self> {
        let node = Part::new(evaluated, at.clone());
        let given = |key| node.optional(key).filter(|it| it.value != Value::Null);
        let count = |key, default| given(key).map_or(Ok(default), |it| it.positive());
        Ok(Self {
            messages: messages(&node.field("input"))?,
            instructions: given("instructions").map(|it| text(&it)).transpose()?,
            models: given("model").map_or(Ok(vec![Value::Undefined]), |it| models(&it))?,
            thread: given("thread").map(|it| thread(&it)).transpose()?,
            max_steps: count("maxSteps", DEFAULT_MAX_STEPS)?,
            context_window: count("contextWindow", DEFAULT_CONTEXT_WINDOW)? as usize,
            output_format: given("outputFormat").map(|it| output_format(&it)).transpose()?.into(),
            generation: given("generation")
                .map(|it| it.object().map(|_| it.value))
                .transpose()?
                .into(),
        })
    }
}

/// Checks one field.
pub fn check(key: &str, field: &Part) -> Result<()> {
    let alone = object! { "input" => "any" }.spread(&object! { key => &field.value })?;
    Settings::read(alone, &field.at.parent()).map(drop)
}

fn messages(input: &Part) -> Result<Vec<Value>> {
    let invalid = || input.invalid("input must be a text, a list of parts or a list of messages");
    if input.value.is_string() {
        input.ensure(input.value.as_nonblank().is_some(), "input is an empty text")?;
        return Ok(vec![message("user", &input.value)]);
    }
    let items = input.value.items()?.filter(|items| !items.is_empty()).ok_or_else(invalid)?;
    let all_have = |key| items.iter().all(|item| item.get(key).is_ok_and(|it| it.is_defined()));
    if !all_have("role") {
        return all_have("type").then(|| vec![message("user", &input.value)]).ok_or_else(invalid);
    }
    Message::check_all(&input.value).map_err(|error| input.invalid(error.message()))?;
    Ok(items.to_vec())
}

fn text(part: &Part) -> Result<Text> {
    part.value.as_text().ok_or_else(|| part.invalid("expected a string"))
}

fn models(part: &Part) -> Result<Vec<Value>> {
    let model = |part: &Part| match part.value.as_nonblank() {
        Some(name) => Ok(object! { "model" => name }),
        None if part.field("model").value.as_nonblank().is_some() => Ok(part.value.clone()),
        None => Err(part.invalid("expected a model's name, or { model, provider? }")),
    };
    match part.value.is_array() {
        true => part.nonempty_items("the list of models is empty")?.iter().map(model).collect(),
        false => Ok(vec![model(part)?]),
    }
}

/// Chat services number their conversations.
fn thread(part: &Part) -> Result<Text> {
    let id = part.value.as_nonblank().or(part.value.as_integer().map(|it| it.to_string().into()));
    id.ok_or_else(|| part.invalid("thread must be a nonempty string, a whole number or null"))
}

fn output_format(part: &Part) -> Result<Value> {
    schema(&part.only(&["schema", "name", "strict"])?.required("schema", "schema is required")?)?;
    Ok(part.value.clone())
}

pub fn schema(part: &Part) -> Result<Schema> {
    part.object()?;
    Schema::compile(&part.value, Subject("schema", Error::new))
        .map_err(|it| part.invalid(it.message()))
}
