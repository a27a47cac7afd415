//! What the inputs of the reasoning Nodes have in common, checked and read in one pass.
//!
//! Content, schemas and metadata stay handles, so checking converts none of them.

use indexmap::IndexMap;

use super::check::{Check, INPUT, optional};
use super::output_format::OutputFormat;
use crate::error::Result;
use crate::runtime::worker::is_qualified_node;
use crate::value::{Row, Text, Value};

/// The input of one model call.
pub struct SampleInput {
    pub common: Common,
    pub messages: Vec<Message>,
    /// By name, in the order given.
    pub actions: IndexMap<Text, Action>,
    pub tool_choice: Option<ToolChoice>,
    pub output_format: Option<OutputFormat>,
    /// Whether what the model got wrong is part of the output, and no failure.
    pub reports_mistakes: bool,
    /// Whether a deadline that nobody chose gives way to a bound on silence.
    pub is_patient: bool,
}

pub enum ToolChoice {
    /// `auto`, `none` or `required`.
    Mode(&'static str),
    Named(Text),
}

impl ToolChoice {
    fn read(choice: &Value, actions: &IndexMap<Text, Action>) -> Result<Self> {
        if !choice.is_object() {
            let problem = "toolChoice must be auto, none, required or { name }";
            return INPUT.choice(choice, &["auto", "none", "required"], problem).map(Self::Mode);
        }
        let name = INPUT.text(&choice.get("name")?, "toolChoice.name")?;
        INPUT.ensure(actions.contains_key(&name), "toolChoice.name must be one of the actions")?;
        Ok(Self::Named(name))
    }
}

impl SampleInput {
    /// Fails with `INVALID_INPUT`.
    pub fn read(input: &Value) -> Result<Self> {
        Self::read_with(input, Message::read_some)
    }

    /// For an input that is only passed on. [`SampleInput::messages`] is checked, and left empty.
    pub fn check(input: &Value) -> Result<Self> {
        Self::read_with(input, |messages| Message::check_some(messages).map(|()| Vec::new()))
    }

    fn read_with(input: &Value, read_messages: fn(&Value) -> Result<Vec<Message>>) -> Result<Self> {
        let keys = [
            "model",
            "metadata",
            "generation",
            "context",
            "memory",
            "messages",
            "actions",
            "outputFormat",
            "toolChoice",
            "reportMistakes",
            "patient",
        ];
        let [common @ .., messages, actions, format, choice, reports, patient] =
            INPUT.fields(input, "input", keys)?;
        let common = Common::check(common)?;
        let messages = read_messages(&messages)?;
        let actions = optional(&actions, Action::read_all)?.unwrap_or_default();
        Ok(Self {
            common,
            messages,
            tool_choice: optional(&choice, |it| ToolChoice::read(it, &actions))?,
            actions,
            output_format: optional(&format, OutputFormat::read)?,
            reports_mistakes: INPUT.flag(&reports, "reportMistakes")?,
            is_patient: INPUT.flag(&patient, "patient")?,
        })
    }
}

/// The fields that every reasoning Node takes. The `Value`s are the caller's, or `undefined`.
#[derive(Clone)]
pub struct Common {
    pub model: Model,
    pub metadata: Value,
    pub generation: Generation,
    pub context: Value,
    pub memory: Value,
}

impl Common {
    pub fn read(input: &Value) -> Result<Self> {
        let keys = ["model", "metadata", "generation", "context", "memory"];
        Self::check(INPUT.fields(input, "input", keys)?)
    }

    fn check([model, metadata, generation, context, memory]: [Value; 5]) -> Result<Self> {
        let model = Model::read(&model)?;
        optional(&metadata, |it| INPUT.object(it, "metadata"))?;
        let generation = optional(&generation, |it| Generation::read(INPUT, it))?;
        optional(&context, |it| check_reference_items(it, "context"))?;
        optional(&memory, |it| check_reference_items(it, "memory"))?;
        Ok(Self { model, metadata, generation: generation.unwrap_or_default(), context, memory })
    }
}

#[derive(Clone)]
pub struct Model {
    /// The object that was read.
    pub value: Value,
    pub name: Text,
    pub provider: Option<Text>,
    pub endpoint: Option<Text>,
    /// An object, or `undefined`.
    pub provider_options: Value,
    /// Tools in the vendor's own format.
    pub vendor_tools: Vec<Value>,
}

impl Model {
    fn read(value: &Value) -> Result<Self> {
        let keys = ["model", "provider", "endpoint", "providerOptions", "vendorTools"];
        let [name, provider, endpoint, provider_options, tools] =
            INPUT.fields(value, "model", keys)?;
        let name = INPUT.text(&name, "model.model")?;
        let provider = optional(&provider, |it| INPUT.text(it, "model.provider"))?;
        let endpoint = optional(&endpoint, |it| INPUT.text(it, "model.endpoint"))?;
        optional(&provider_options, |it| INPUT.object(it, "model.providerOptions"))?;
        let tools = optional(&tools, |it| INPUT.list(it, "model.vendorTools"))?;
        let vendor_tools = tools.map_or(Vec::new(), |tools| tools.to_vec());
        vendor_tools.iter().try_for_each(|it| INPUT.object(it, "Each of model.vendorTools"))?;
        Ok(Self { value: value.clone(), name, provider, endpoint, provider_options, vendor_tools })
    }
}

#[derive(Clone, Default)]
pub struct Generation {
    /// The object that was read, or `undefined`.
    pub value: Value,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub top_k: Option<i64>,
    pub max_tokens: Option<i64>,
    pub seed: Option<i64>,
    pub stop: Option<Vec<Text>>,
    pub reasoning_effort: Option<&'static str>,
    pub caches_prompt: bool,
}

impl Generation {
    pub const KEYS: [&str; 8] = [
        "temperature",
        "topP",
        "topK",
        "maxTokens",
        "seed",
        "stop",
        "reasoningEffort",
        "promptCache",
    ];

    pub fn read(check: Check, value: &Value) -> Result<Self> {
        let [temperature, top_p, top_k, max_tokens, seed, stop, effort, cache] =
            check.fields(value, "generation", Self::KEYS)?;
        // Whitespace is a real stop sequence; only the empty string is none.
        let sequence = |it: &Value| it.as_nonempty().map_or_else(|| check.text(it, "stop"), Ok);
        let sequences = |it: &_| check.list(it, "generation.stop")?.iter().map(sequence).collect();
        Ok(Self {
            value: value.clone(),
            temperature: optional(&temperature, |it| {
                check.number(it, "generation.temperature", 0.0..=2.0)
            })?,
            top_p: optional(&top_p, |it| check.number(it, "generation.topP", 0.0..=1.0))?,
            top_k: optional(&top_k, |it| check.integer(it, "generation.topK", 1..))?,
            max_tokens: optional(&max_tokens, |it| check.integer(it, "generation.maxTokens", 1..))?,
            seed: optional(&seed, |it| check.integer(it, "generation.seed", ..))?,
            stop: optional(&stop, sequences)?,
            reasoning_effort: optional(&effort, |it| {
                let efforts = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
                check.choice(
                    it,
                    &efforts,
                    &format!("generation.reasoningEffort must be one of {}", efforts.join(", ")),
                )
            })?,
            caches_prompt: check.flag(&cache, "generation.promptCache")?,
        })
    }
}

/// Checks `context` or `memory`, whose items differ only in that a memory needs an id.
fn check_reference_items(items: &Value, name: &str) -> Result<()> {
    let (id_label, score_label) = (format!("{name}.id"), format!("{name}.score"));
    for item in INPUT.list(items, name)?.iter() {
        let [id, score, timestamp, source] =
            INPUT.fields(item, name, ["id", "score", "timestamp", "source"])?;
        if !item.has_own("content")? {
            return Err(INPUT.error(format!("{name}.content is required")));
        }
        if name == "memory" || id.is_defined() {
            INPUT.text(&id, &id_label)?;
        }
        optional(&score, |it| INPUT.number(it, &score_label, ..))?;
        optional(&timestamp, |it| INPUT.number(it, "timestamp", 0.0..))?;
        optional(&source, |it| INPUT.text(it, "source"))?;
    }
    Ok(())
}

#[derive(Clone)]
pub struct Message {
    /// The object that was read.
    pub value: Value,
    /// `system`, `user`, `assistant` or `tool`.
    pub role: &'static str,
    /// A string or an array.
    pub content: Value,
    /// An object, or `undefined`.
    pub metadata: Value,
}

impl Message {
    const KEYS: [&str; 3] = ["role", "content", "metadata"];

    pub fn read(check: Check, value: &Value) -> Result<Self> {
        Self::check(check, value.clone(), value.fields(Self::KEYS)?)
    }

    /// Reads a caller's `messages`, of which there must be at least one.
    pub fn read_some(messages: &Value) -> Result<Vec<Self>> {
        Self::at_least_one(Self::of_rows(messages.rows(Self::KEYS, [])?)?)
    }

    /// [`Message::read_some`], for messages that are only passed on.
    pub fn check_some(messages: &Value) -> Result<()> {
        Self::at_least_one(Self::of_rows(messages.unlike_rows(Self::KEYS)?)?).map(drop)
    }

    /// The same where there may be none.
    pub fn check_all(messages: &Value) -> Result<()> {
        Self::of_rows(messages.unlike_rows(Self::KEYS)?).map(drop)
    }

    fn of_rows(rows: Option<Vec<Row<3, 0>>>) -> Result<Vec<Self>> {
        let rows = rows.ok_or_else(|| INPUT.error("messages must be an array"))?;
        rows.into_iter().map(|(value, fields, _)| Self::check(INPUT, value, fields)).collect()
    }

    fn at_least_one(messages: Vec<Self>) -> Result<Vec<Self>> {
        INPUT.ensure(!messages.is_empty(), "messages must not be empty").map(|()| messages)
    }

    /// It may look only at the role, and at the types of the rest: see [`Value::unlike_rows`].
    fn check(check: Check, value: Value, [role, content, metadata]: [Value; 3]) -> Result<Self> {
        check.object(&value, "message")?;
        let roles = ["system", "user", "assistant", "tool"];
        let role = check.choice(&role, &roles, "Invalid message role")?;
        check.ensure(content.is_string() || content.is_array(), "Invalid message content")?;
        optional(&metadata, |it| check.object(it, "message.metadata"))?;
        Ok(Self { value, role, content, metadata })
    }
}

/// A message of our own making.
pub fn message(role: &str, content: impl Into<Value>) -> Value {
    object! { "role" => role, "content" => content }
}

/// Checks the steps of an earlier trajectory.
pub fn check_steps(steps: &Value) -> Result<()> {
    let types =
        ["plan", "model", "decision", "action_request", "observation", "reflection", "final"];
    for step in INPUT.list(steps, "trajectory")?.iter() {
        let [id, index, kind, message] =
            INPUT.fields(step, "step", ["id", "index", "type", "message"])?;
        INPUT.text(&id, "step.id")?;
        INPUT.integer(&index, "step.index", 0..)?;
        INPUT.choice(&kind, &types, "Invalid step type")?;
        optional(&message, |it| Message::read(INPUT, it))?;
    }
    Ok(())
}

pub struct Action {
    /// A string, or `undefined`.
    pub description: Value,
    pub input_schema: Value,
    pub is_strict: bool,
    pub target: Target,
}

/// Where the ReAct flow sends an action.
pub enum Target {
    Tool { name: Text },
    Mcp { server: Text, name: Text },
    Node(Text),
}

impl Action {
    fn read_all(list: &Value) -> Result<IndexMap<Text, Self>> {
        let mut actions = IndexMap::new();
        let rows = list.rows(["name", "inputSchema", "description", "target", "strict"], [])?;
        let rows = rows.ok_or_else(|| INPUT.error("actions must be an array"))?;
        for (action, [name, input_schema, description, target, strict], []) in rows {
            INPUT.object(&action, "action")?;
            let name = INPUT.text(&name, "action.name")?;
            INPUT.ensure(!actions.contains_key(&name), "Duplicate action name")?;
            INPUT.object(&input_schema, "action.inputSchema")?;
            optional(&description, |it| INPUT.unread_string(it, "action.description"))?;
            let target = Target::read(&target, &name)?;
            let is_strict = INPUT.flag(&strict, "action.strict")?;
            actions.insert(name, Self { description, input_schema, is_strict, target });
        }
        Ok(actions)
    }
}

impl Target {
    fn read(target: &Value, action: &Text) -> Result<Self> {
        if target.is_undefined() {
            return Ok(Self::Tool { name: action.clone() });
        }
        let [kind, name, server, node] =
            INPUT.fields(target, "action.target", ["kind", "toolName", "server", "node"])?;
        let tool_name = |it: &Value| INPUT.text(it, "action.target.toolName");
        match kind.as_text().as_deref() {
            Some("tool") => {
                Ok(Self::Tool { name: optional(&name, tool_name)?.unwrap_or(action.clone()) })
            }
            Some("mcp") => {
                let server = INPUT.text(&server, "action.target.server")?;
                Ok(Self::Mcp { server, name: tool_name(&name)? })
            }
            Some("node") => {
                let node = INPUT.text(&node, "action.target.node")?;
                INPUT.ensure(is_qualified_node(&node), "Invalid action target node")?;
                Ok(Self::Node(node))
            }
            _ => Err(INPUT.error("Invalid action target kind")),
        }
    }
}
