//! `INTERACTION.ACT.MCP`: discovery and calls, over clients that the host has connected.

use std::collections::HashSet;

use super::check::{self, is_composite, nonblank};
use super::external_result;
use super::permit::Permit;
use super::ports::{Directory, McpClient, Permissions};
use super::safe_error::SafeError;
use crate::error::{Error, Result, ensure};
use crate::value::{Signal, Text, Value};

/// Totals for one discovery, across all its servers.
pub struct Limits {
    pub pages: u64,
    pub capabilities: u64,
}

impl Limits {
    pub fn read(options: &Value) -> Result<Self> {
        let limit = |given: Value, default| {
            let limit = given.present().map_or(Some(default), Value::as_positive);
            limit.ok_or_else(|| Error::new("MCP discovery limits must be positive integers"))
        };
        let [pages, capabilities] = options.fields(["maxDiscoveryPages", "maxCapabilities"])?;
        Ok(Self { pages: limit(pages, 100)?, capabilities: limit(capabilities, 1000)? })
    }
}

/// How long one request may take. The default is far above what a client waits by itself, since
/// it is there for a client that would wait for ever.
pub fn timeout_ms(options: &Value) -> Result<i64> {
    let given = options.get("timeoutMs")?;
    given.present().map_or(Ok(600_000), |it| check::integer(it, "timeoutMs", 1, i32::MAX.into()))
}

pub fn check_new_server(clients: &impl Directory, server: &Value) -> Result<()> {
    let name = nonblank(server, "server")?;
    match clients.find(server)? {
        Some(_) => Err(Error::new(format!("Duplicate MCP server: {name}"))),
        None => Ok(()),
    }
}

/// One request to a registry.
pub struct Request<D, P> {
    pub clients: D,
    pub permissions: P,
    /// The registry's options, which hold its [`Limits`].
    pub limits: Value,
    /// The names of all servers, in the order of registration.
    pub servers: Value,
    /// The second argument of every client method.
    pub options: Value,
    pub signal: Signal,
    pub permit: Permit,
}

impl<D: Directory<Entry: McpClient>, P: Permissions> Request<D, P> {
    pub async fn execute(&self, input: &Value) -> Result<Value> {
        let checked = self.signal.check().and_then(|()| check::object(input, "MCP input"));
        checked.map_err(|error| self.permit.refuse(error))?;
        let [operation, server, call] = input.fields(["operation", "server", "call"])?;
        Ok(match operation.as_text().as_deref() {
            Some("discover") => {
                // Listing has no effect, so a failure leaves nothing in doubt.
                let found =
                    self.discover(server).await.map_err(|error| self.permit.refuse(error))?;
                object! { "operation" => operation, "capabilities" => found }
            }
            Some("invoke") => {
                object! { "operation" => operation, "result" => self.invoke(&server, &call).await? }
            }
            _ => return Err(self.permit.refuse(Error::new("Invalid MCP operation"))),
        })
    }

    fn reach(&self, server: &Text) -> Result<D::Entry> {
        self.permissions.assert("mcp", &server.into())?;
        let client = self.clients.find(&server.into())?;
        client.ok_or_else(|| Error::new(format!("Unknown MCP server: {server}")))
    }

    async fn invoke(&self, server: &Value, call: &Value) -> Result<Value> {
        let checks = || {
            let server = nonblank(server, "server")?;
            check::object(call, "call")?;
            let [id, name, arguments] = call.fields(["id", "name", "arguments"])?;
            nonblank(&id, "call.id")?;
            let name = nonblank(&name, "call.name")?;
            check::object(&arguments, "call.arguments")?;
            check::json(&arguments, "call.arguments")?;
            let parameters =
                object! { "name" => &name, "arguments" => arguments.spread(&object! {})? };
            Ok((self.reach(&server)?, parameters, id, format!("{server}:{name}")))
        };
        let (client, parameters, id, source) = self.permit.admit(checks())?;
        let reply = client.call_tool(parameters, &self.options).await?;
        if !self.permit.wants_late_output()? {
            self.signal.check()?;
        }
        result_of(&reply, id, source)
    }

    async fn discover(&self, only: Value) -> Result<Vec<Value>> {
        let servers = if only.is_defined() { &array![only] } else { &self.servers };
        let mut left = Limits::read(&self.limits)?;
        let mut capabilities = Vec::new();
        for server in servers.items()?.unwrap_or_default().iter() {
            self.list(&nonblank(server, "server")?, &mut left, &mut capabilities).await?;
        }
        Ok(capabilities)
    }

    async fn list(&self, server: &Text, left: &mut Limits, found: &mut Vec<Value>) -> Result<()> {
        let exceeded = |what| Error::new(format!("MCP {what} limit exceeded"));
        let client = self.reach(server)?;
        let mut cursors = HashSet::new();
        let mut parameters = object! {};
        loop {
            self.signal.check()?;
            left.pages = left.pages.checked_sub(1).ok_or_else(|| exceeded("discovery page"))?;
            let page = client.list_tools(parameters, &self.options).await?;
            self.signal.check()?;

            let [tools, cursor] = page.fields(["tools", "nextCursor"])?;
            ensure(tools.is_array(), "Invalid MCP tool page")?;
            let count = tools.get("length")?.as_positive().unwrap_or_default();
            left.capabilities =
                left.capabilities.checked_sub(count).ok_or_else(|| exceeded("capability"))?;
            let keys = ["name", "description", "inputSchema", "outputSchema"];
            for (_, fields, []) in tools.rows(keys, [])?.unwrap_or_default() {
                found.push(capability(server, fields)?);
            }

            // Servers whose JSON writer keeps unset fields end on `null`.
            let Some(cursor) = cursor.present() else { return Ok(()) };
            let is_new = cursors.insert(nonblank(cursor, "MCP cursor")?);
            ensure(is_new, "MCP server repeated a pagination cursor")?;
            parameters = object! { "cursor" => cursor };
        }
    }
}

fn capability(server: &Text, [name, description, input, output]: [Value; 4]) -> Result<Value> {
    nonblank(&name, "MCP tool name")?;
    check_schema(&input, "MCP inputSchema")?;
    if output.is_defined() {
        check_schema(&output, "MCP outputSchema")?;
    }
    Ok(object! {
        "server" => server,
        "name" => name,
        "inputSchema" => input,
        "description" =>? description,
        "outputSchema" =>? output,
    })
}

fn check_schema(schema: &Value, field: &str) -> Result<()> {
    if !schema.is_object() {
        return Err(Error::new(format!("Invalid {field}")));
    }
    check::json(schema, field)
}

fn result_of(reply: &Value, call_id: Value, source: String) -> Result<Value> {
    ensure(is_composite(reply), "Invalid MCP tool result")?;
    let [is_error, content, structured_content, references, mut error] =
        reply.fields(["isError", "content", "structuredContent", "references", "error"])?;
    ensure(is_error.is_undefined() || is_error.as_bool().is_some(), "Invalid MCP isError")?;
    // MCP puts the details of a failure in the content, which is kept but may not be safe.
    if is_error.is_truthy() && SafeError::read(&error).is_err() {
        let message = "MCP tool reported an execution error";
        error = object! { "code" => "MCP_TOOL_ERROR", "message" => message };
    }
    external_result::checked(object! {
        "callId" => call_id,
        "source" => source,
        "status" => if is_error.is_truthy() { "failed" } else { "success" },
        "content" =>? content,
        "structuredContent" =>? structured_content,
        "references" =>? references,
        "error" =>? error,
    })
}
