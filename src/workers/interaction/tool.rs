//! `INTERACTION.ACT.TOOL`. A tool's effects describe it and bind nothing. A JSON Schema binds only
//! if the tool has no `validate` of its own, and a Standard Schema always.

use super::check::{self, must, nonblank};
use super::external_result;
use super::mistake::{self, Mistake};
use super::permit::Permit;
use super::ports::{Directory, Permissions};
use crate::error::{Error, Result};
use crate::value::schema::{Schema, Subject};
use crate::value::{Signal, Value};

pub const MAX_NAME_LENGTH: usize = 64;
const SCHEMA: Subject = Subject("inputSchema", Error::new);
const ARGUMENTS: Subject = Subject("arguments", Error::new);

/// How many of a Standard Schema's issues an error names.
const MAX_ISSUES: usize = 5;

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

pub fn check_new_name(tools: &impl Directory, name: &Value) -> Result<()> {
    let is_valid = name
        .as_nonempty()
        .is_some_and(|name| name.len() <= MAX_NAME_LENGTH && name.chars().all(is_name_character));
    if is_valid && tools.find(name)?.is_none() {
        return Ok(());
    }
    Err(Error::new(format!("Invalid or duplicate tool: {}", name.to_js_string()?)))
}

/// A host's tool. Its methods are looked up on each call, and called as methods.
pub struct Tool {
    pub value: Value,
    pub has_validate: bool,
    /// The `~standard` of its `inputSchema`, or `undefined` for a JSON Schema.
    pub standard: Value,
}

impl Tool {
    /// Reports a broken schema when its tool is registered, rather than at the first call.
    pub fn check_schema(&self) -> Result<()> {
        let schema = self.value.get("inputSchema")?;
        if !self.has_validate && self.standard.is_undefined() && schema.is_defined() {
            Schema::compile(&schema, SCHEMA)?;
        }
        Ok(())
    }

    /// The arguments as `execute` gets them: a Standard Schema may fill in and transform.
    async fn accept(&self, mut arguments: Value) -> Result<Value> {
        if self.standard.is_defined() {
            let parsed = self.standard.call_method_async("validate", &[arguments]).await?;
            let [value, issues] = parsed.fields(["value", "issues"])?;
            if issues.is_truthy() {
                return Err(Error::new(describe_issues(&issues)?));
            }
            arguments = value;
        } else if !self.has_validate {
            let schema = self.value.get("inputSchema")?;
            check::object(&schema, SCHEMA.0)?;
            check::object(&arguments, ARGUMENTS.0)?;
            // The schema sees JSON text, in which a `Date` would pass for a string.
            check::json(&arguments, ARGUMENTS.0)?;
            Schema::compile(&schema, SCHEMA)?.check(&arguments, ARGUMENTS)?;
        }
        if self.has_validate {
            // What it returns is ignored, unless that may be a promise that is going to reject.
            let returned = self.value.call_method("validate", std::slice::from_ref(&arguments))?;
            if returned.is_object() {
                returned.settled().await?;
            }
        }
        Ok(arguments)
    }

    async fn requires_approval(&self, arguments: &Value) -> Result<bool> {
        let rule = self.value.get("requiresApproval")?;
        if !rule.is_function() {
            return Ok(rule.is_truthy());
        }
        let arguments = std::slice::from_ref(arguments);
        Ok(self.value.call_method_async("requiresApproval", arguments).await?.is_truthy())
    }
}

fn describe_issues(issues: &Value) -> Result<String> {
    let mut lines = Vec::new();
    // ArkType's list is of a class of its own, and so are its paths.
    for issue in issues.items()?.unwrap_or_default().iter().take(MAX_ISSUES) {
        let [message, path] = issue.fields(["message", "path"])?;
        let mut place = String::from(ARGUMENTS.0);
        for step in path.items()?.unwrap_or_default().iter() {
            let key = if step.is_object() { step.get("key")? } else { step.clone() };
            place = format!("{place}/{}", key.to_js_string()?);
        }
        lines.push(format!("{place}: {}", message.to_js_string()?));
    }
    Ok(if lines.is_empty() { "arguments: not valid".into() } else { lines.join("; ") })
}

/// The `ToolDefinition` of `tool`, which leaves its functions out.
pub fn definition(tool: &Value, json_schema: Value) -> Result<Value> {
    let [name, description, effects, approval, idempotent] =
        tool.fields(["name", "description", "effects", "requiresApproval", "idempotent"])?;
    Ok(object! {
        "name" => name,
        "inputSchema" => json_schema,
        "description" =>? description,
        "effects" =>? effects,
        "requiresApproval" =>? if approval.is_function() { true.into() } else { approval },
        "idempotent" =>? (idempotent == true.into()).then_some(true),
    })
}

/// `describe` gives the definition of a tool that is registered.
pub fn discover(
    tools: &impl Directory<Entry = Value>,
    permissions: &impl Permissions,
    names: &Value,
    describe: impl Fn(Value) -> Result<Value>,
) -> Result<Value> {
    let names = names.items()?.ok_or_else(|| must("names", "be an array"))?;
    let definitions = names.iter().map(|name| {
        nonblank(name, "Each of names")?;
        permissions.assert("tools", name)?;
        describe(tools.find(name)?.ok_or_else(|| unknown(name))?)?.json_form()
    });
    Ok(object! { "operation" => "discover", "tools" => definitions.collect::<Result<Vec<_>>>()? })
}

fn unknown(name: &Value) -> Error {
    name.to_js_string().map_or_else(|error| error, |it| Error::new(format!("Unknown tool: {it}")))
}

/// The fields of a `ToolCall` and what comes with it, not yet checked.
pub struct Call {
    pub id: Value,
    pub name: Value,
    pub arguments: Value,
    pub report_mistakes: Value,
    pub context: Value,
    pub permit: Permit,
}

impl Call {
    /// `tool` is the one of that name, if any. Permission comes first, so a denial does not tell.
    pub async fn make(self, tool: Option<Tool>, permissions: &impl Permissions) -> Result<Value> {
        let Self { id, name, context, permit, .. } = &self;
        let checked = nonblank(id, "call.id")
            .and_then(|_| permissions.assert("tools", name))
            .and_then(|()| mistake::is_reported(&self.report_mistakes));
        let is_reported = checked.map_err(|error| permit.refuse(error))?;
        let turn_down = |mistake: Mistake, error| match is_reported {
            true => mistake.result(&error, id, name, context),
            false => Err(permit.refuse(error)),
        };

        let Some(tool) = tool else { return turn_down(Mistake::UnknownTool, unknown(name)) };
        // Nobody is asked to approve arguments that would then be refused.
        let arguments = match tool.accept(self.arguments.clone()).await {
            Ok(arguments) => arguments,
            Err(error) => return turn_down(Mistake::Arguments, error),
        };
        let needs_approval = match permit.is_guarded()? {
            true => tool.requires_approval(&arguments).await,
            false => Ok(false),
        };
        match needs_approval {
            Ok(true) => permit.admit(permit.require_approval(name))?,
            Ok(false) => permit.admit(Ok(()))?,
            Err(error) => return turn_down(Mistake::Thrown, error),
        }

        match tool.value.call_method_async("execute", &[arguments, context.clone()]).await {
            Ok(outcome) => outcome
                .spread(&object! { "callId" => id, "source" => name })
                .and_then(external_result::checked)
                .or_else(|error| match is_reported {
                    true => Mistake::Outcome.result(&error, id, name, context),
                    false => Err(error),
                }),
            Err(error) if is_reported => {
                let signal = Signal(context.get("signal")?);
                let is_idempotent = tool.value.get("idempotent")? == true.into();
                match mistake::is_known_failure(&error, &signal, is_idempotent) {
                    true => Mistake::Thrown.result(&error, id, name, context),
                    false => Err(error),
                }
            }
            Err(error) => Err(error),
        }
    }
}
