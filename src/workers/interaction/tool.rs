//! `INTERACTION.ACT.TOOL`. A tool's effects describe it and bind nothing. Its schema binds only
//! if it has no `validate` of its own.

use super::check::{self, nonblank};
use super::external_result;
use super::permit::Permit;
use super::ports::{Directory, Permissions, Tool};
use crate::error::{Error, Result};
use crate::value::schema::{Schema, Subject};
use crate::value::{Pending, Value};

const MAX_NAME_LENGTH: usize = 64;
const SCHEMA: Subject = Subject("inputSchema", Error::new);
const ARGUMENTS: Subject = Subject("arguments", Error::new);

pub fn check_new_name(tools: &impl Directory, name: &Value) -> Result<()> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let is_valid = name
        .as_nonempty()
        .is_some_and(|name| name.len() <= MAX_NAME_LENGTH && name.bytes().all(is_name_byte));
    if is_valid && tools.find(name)?.is_none() {
        return Ok(());
    }
    Err(Error::new(format!("Invalid or duplicate tool: {}", name.to_js_string()?)))
}

/// Reports a broken schema when its tool is registered, rather than at the first call.
pub fn check_schema(tool: &Value) -> Result<()> {
    let [validate, schema] = tool.fields(["validate", "inputSchema"])?;
    if validate.is_undefined() && schema.is_defined() {
        Schema::compile(&schema, SCHEMA)?;
    }
    Ok(())
}

/// A host's tool that leaves its arguments to be checked against its `inputSchema`.
pub struct SchemaChecked(pub Value);

impl Tool for SchemaChecked {
    async fn validate(&self, arguments: &Value) -> Result<()> {
        let schema = self.0.get("inputSchema")?;
        check::object(&schema, SCHEMA.0)?;
        check::object(arguments, ARGUMENTS.0)?;
        // The schema sees JSON text, in which a `Date` would pass for a string.
        check::json(arguments, ARGUMENTS.0)?;
        Schema::compile(&schema, SCHEMA)?.check(arguments, ARGUMENTS)
    }

    fn requires_approval(&self) -> Result<bool> {
        self.0.requires_approval()
    }

    fn execute(&self, arguments: Value, context: Value) -> Pending {
        self.0.execute(arguments, context)
    }
}

/// The `ToolDefinition` of each of `tools`, which leaves their functions out.
pub fn definitions(tools: &Value) -> Result<Value> {
    let keys = ["name", "inputSchema", "description", "effects", "requiresApproval"];
    let rows = tools.rows(keys, [])?.unwrap_or_default().into_iter();
    Ok(Value::from_iter(rows.map(|(_, [name, schema, description, effects, approval], [])| {
        object! {
            "name" => name,
            "inputSchema" => schema,
            "description" =>? description,
            "effects" =>? effects,
            "requiresApproval" =>? approval,
        }
    })))
}

/// The fields of a `ToolCall`, not yet checked.
pub struct Call {
    pub id: Value,
    pub name: Value,
    pub arguments: Value,
}

/// `tool` is the one of that name, if any. Permission comes first, so a denial does not tell.
pub async fn call(
    tool: Option<&impl Tool>,
    permissions: &impl Permissions,
    Call { id, name, arguments }: Call,
    context: Value,
    permit: Permit,
) -> Result<Value> {
    let checks = async {
        nonblank(&id, "call.id")?;
        permissions.assert("tools", &name)?;
        let Some(tool) = tool else {
            return Err(Error::new(format!("Unknown tool: {}", name.to_js_string()?)));
        };
        // Nobody is asked to approve arguments that would then be refused.
        tool.validate(&arguments).await?;
        if permit.0.is_defined() && tool.requires_approval()? {
            permit.require_approval(&name)?;
        }
        Ok(tool)
    };
    let tool = permit.admit(checks.await)?;
    let outcome = tool.execute(arguments, context).await?;
    external_result::checked(outcome.spread(&object! { "callId" => id, "source" => name })?)
}
