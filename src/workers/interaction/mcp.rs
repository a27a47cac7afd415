//! `INTERACTION.ACT.MCP`: discovery and calls, over clients that the host has connected.

use std::collections::HashSet;

use super::check::{self, is_composite, nonblank};
use super::external_result;
use super::mcp_rules::{Hints, Rules};
use super::mistake::{self, Mistake};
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

pub fn check_new_server(clients: &impl Directory, server: &Value, options: &Value) -> Result<()> {
    let name = nonblank(server, "server")?;
    Rules::read(options)?;
    match clients.find(server)? {
        Some(_) => Err(Error::new(format!("Duplicate MCP server: {name}"))),
        None => Ok(()),
    }
}

/// A `RegisteredServer` of `js/worker/interaction/mcp.ts`.
struct Server {
    name: Text,
    client: Value,
    /// Present if the client connects only when it is used.
    connector: Value,
    rules: Rules,
    /// A `Map` from the name of each tool that has been listed to its annotations.
    listed: Value,
}

/// One request to a registry.
pub struct Request<D> {
    pub clients: D,
    /// A `Sandbox`.
    pub permissions: Value,
    /// The registry's options, which hold its [`Limits`].
    pub limits: Value,
    /// The names of all servers, in the order of registration.
    pub servers: Value,
    /// The second argument of every client method.
    pub options: Value,
    pub signal: Signal,
    pub permit: Permit,
    /// The registry's own, which rejects the request without waiting for it.
    pub deadline: Value,
}

impl<D: Directory<Entry = Value>> Request<D> {
    pub async fn execute(&self, input: &Value) -> Result<Value> {
        let checked = self.signal.check().and_then(|()| check::object(input, "MCP input"));
        checked.map_err(|error| self.permit.refuse(error))?;
        let [operation, server, call, report_mistakes] =
            input.fields(["operation", "server", "call", "reportMistakes"])?;
        Ok(match operation.as_text().as_deref() {
            Some("discover") => {
                // Listing has no effect, so a failure leaves nothing in doubt.
                let found =
                    self.discover(server).await.map_err(|error| self.permit.refuse(error))?;
                object! { "operation" => operation, "capabilities" => found }
            }
            Some("invoke") => {
                let result = self.invoke(&server, &call, &report_mistakes).await?;
                object! { "operation" => operation, "result" => result }
            }
            _ => return Err(self.permit.refuse(Error::new("Invalid MCP operation"))),
        })
    }

    fn reach(&self, name: Text) -> Result<Server> {
        self.permissions.assert("mcp", &(&name).into())?;
        let entry = self.clients.find(&(&name).into())?;
        let entry = entry.ok_or_else(|| Error::new(format!("Unknown MCP server: {name}")))?;
        let [client, connector, options, listed] =
            entry.fields(["client", "connector", "options", "listed"])?;
        Ok(Server { name, client, connector, rules: Rules::read(&options)?, listed })
    }

    async fn connect(&self, server: &Server) -> Result<()> {
        let Some(connector) = server.connector.defined() else { return Ok(()) };
        let arguments = [self.permissions.clone(), self.options.clone()];
        connector.call_method_async("connect", &arguments).await?;
        self.signal.check()
    }

    /// A file lists servers for other programs too, so those that are not permitted are left out.
    fn is_passed_over(&self, name: &Value) -> Result<bool> {
        let connector = self.clients.find(name)?.unwrap_or_default().get("connector")?;
        Ok(connector.is_defined() && self.permissions.assert("mcp", name).is_err())
    }

    async fn invoke(&self, server: &Value, call: &Value, report_mistakes: &Value) -> Result<Value> {
        let refuse = |error| self.permit.refuse(error);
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
            Ok((self.reach(server)?, id, name, parameters, mistake::is_reported(report_mistakes)?))
        };
        let (server, id, name, parameters, is_reported) = checks().map_err(refuse)?;
        let source = Value::from(format!("{}:{name}", server.name));
        let report = |mistake: Mistake, error| match is_reported {
            true => mistake.result(&error, &id, &source, &self.permissions),
            false => Err(error),
        };
        if server.rules.is_disabled(&name) {
            let problem = format!("The tool {name} of the MCP server {} is disabled", server.name);
            return report(Mistake::UnknownTool, Error::new(problem)).map_err(refuse);
        }
        self.connect(&server).await.map_err(refuse)?;
        self.permit.admit(self.guard(&server, &name, &source).await)?;

        let reply = match server.client.call_tool(parameters, &self.options).await {
            Ok(reply) => reply,
            Err(error) => {
                let is_idempotent = server.hints(&name)?.unwrap_or_default().is_idempotent;
                return match mistake::is_known_mcp_failure(&error, &self.signal, is_idempotent) {
                    true => report(Mistake::ServerError, error),
                    false => Err(error),
                };
            }
        };
        if !self.permit.wants_late_output()? {
            self.signal.check()?;
        }
        result_of(&reply, &id, &source).or_else(|error| report(Mistake::Outcome, error))
    }

    /// Fails unless the tool may run now.
    async fn guard(&self, server: &Server, tool: &Text, source: &Value) -> Result<()> {
        if !self.permit.is_guarded()? {
            return Ok(());
        }
        let needs_approval = match server.rules.requires_approval(tool) {
            Some(rule) => rule,
            None => self.hints(server, tool).await?.is_destructive,
        };
        if needs_approval { self.permit.require_approval(source) } else { Ok(()) }
    }

    /// Lists the server's tools, unless a listing has shown this one.
    async fn hints(&self, server: &Server, tool: &Text) -> Result<Hints> {
        let known = server.hints(tool)?;
        if known.is_some() || server.client.get("listTools")?.is_undefined() {
            return Ok(known.unwrap_or_default());
        }
        // No tool is passed on, so only the pages are limited.
        let mut left = Limits { capabilities: u64::MAX, ..Limits::read(&self.limits)? };
        let tools = self.list(server, &mut left).await?;
        self.deadline.call_method("check", &[])?;
        // What was noted is no guide here: the server may have withdrawn it between two pages.
        let listed = tools.iter().find(|[name, ..]| name.as_text().as_ref() == Some(tool));
        listed.map_or(Ok(Hints::default()), |[_, annotations, ..]| Hints::read(annotations))
    }

    async fn discover(&self, only: Value) -> Result<Vec<Value>> {
        let is_of_all = only.is_undefined();
        let servers = if is_of_all { &self.servers } else { &array![only] };
        let mut left = Limits::read(&self.limits)?;
        let mut capabilities = Vec::new();
        for name in servers.items()?.unwrap_or_default().iter() {
            if is_of_all && self.is_passed_over(name)? {
                continue;
            }
            let server = self.reach(nonblank(name, "server")?)?;
            self.connect(&server).await?;
            for tool in self.list(&server, &mut left).await? {
                capabilities.extend(server.capability(tool)?);
            }
        }
        Ok(capabilities)
    }

    /// The server's tools, whose annotations it also notes.
    async fn list(&self, server: &Server, left: &mut Limits) -> Result<Vec<ListedTool>> {
        let exceeded = |what| Error::new(format!("MCP {what} limit exceeded"));
        let mut found: Vec<ListedTool> = Vec::new();
        let mut cursors = HashSet::new();
        let mut parameters = object! {};
        loop {
            self.signal.check()?;
            left.pages = left.pages.checked_sub(1).ok_or_else(|| exceeded("discovery page"))?;
            let page = server.client.list_tools(parameters, &self.options).await?;
            self.signal.check()?;

            let [tools, cursor] = page.fields(["tools", "nextCursor"])?;
            ensure(tools.is_array(), "Invalid MCP tool page")?;
            // An empty cursor is one like any other, but some servers end on it and then start over.
            let first = found.first().filter(|_| cursors.contains(&Text::default()));
            if first.is_some_and(|[name, ..]| {
                tools.own_path(&["0".into(), "name".into()]).as_ref() == Ok(name)
            }) {
                return Ok(found);
            }
            let count = tools.get("length")?.as_positive().unwrap_or_default();
            left.capabilities =
                left.capabilities.checked_sub(count).ok_or_else(|| exceeded("capability"))?;
            for (_, tool, []) in tools.rows(LISTED_FIELDS, [])?.unwrap_or_default() {
                let [name, annotations, ..] = &tool;
                let hints = annotations.present().cloned().unwrap_or(object! {});
                server.listed.call_method("set", &[name.clone(), hints])?;
                found.push(tool);
            }

            // Servers whose JSON writer keeps unset fields end on `null`.
            let Some(cursor) = cursor.present() else { return Ok(found) };
            let text = cursor.as_text().ok_or_else(|| check::must("MCP cursor", "be a string"))?;
            ensure(cursors.insert(text), "MCP server repeated a pagination cursor")?;
            parameters = object! { "cursor" => cursor };
        }
    }
}

const LISTED_FIELDS: [&str; 5] =
    ["name", "annotations", "description", "inputSchema", "outputSchema"];
type ListedTool = [Value; LISTED_FIELDS.len()];

impl Server {
    /// Nothing for a tool that no listing has shown.
    fn hints(&self, tool: &Text) -> Result<Option<Hints>> {
        self.listed.find(&tool.into())?.as_ref().map(Hints::read).transpose()
    }

    /// Nothing for a tool that is disabled.
    fn capability(&self, tool: ListedTool) -> Result<Option<Value>> {
        let [name, annotations, description, input, output] = tool;
        let name = nonblank(&name, "MCP tool name")?;
        if self.rules.is_disabled(&name) {
            return Ok(None);
        }
        check_schema(&input, "MCP inputSchema")?;
        if output.is_defined() {
            check_schema(&output, "MCP outputSchema")?;
        }
        let hints = Hints::read(&annotations)?;
        let requires_approval = self.rules.requires_approval(&name).unwrap_or(hints.is_destructive);
        Ok(Some(object! {
            "server" => &self.name,
            "name" => name,
            "inputSchema" => input,
            "description" =>? description,
            "outputSchema" =>? output,
            "annotations" =>? annotations.is_object().then(|| annotations.json_form()).transpose()?,
            "requiresApproval" =>? requires_approval.then_some(true),
            "idempotent" =>? hints.is_idempotent.then_some(true),
        }))
    }
}

fn check_schema(schema: &Value, field: &str) -> Result<()> {
    if !schema.is_object() {
        return Err(Error::new(format!("Invalid {field}")));
    }
    check::json(schema, field)
}

fn result_of(reply: &Value, call_id: &Value, source: &Value) -> Result<Value> {
    ensure(is_composite(reply), "Invalid MCP tool result")?;
    let [is_error, content, structured_content, references, mut error] =
        reply.fields(["isError", "content", "structuredContent", "references", "error"])?;
    ensure(is_error.is_undefined() || is_error.as_bool().is_some(), "Invalid MCP isError")?;
    // MCP puts the details of a failure in the content, which is kept but may not be safe.
    if is_error.is_truthy() && SafeError::read(&error).is_err() {
        let message = "MCP tool reported an execution error";
        error = object! { "code" => "MCP_TOOL_ERROR", "message" => message };
    }
    let result = object! {
        "callId" => call_id,
        "source" => source,
        "status" => if is_error.is_truthy() { "failed" } else { "success" },
        "content" =>? content,
        "structuredContent" =>? structured_content,
        "references" =>? references,
        "error" =>? error,
    };
    external_result::checked(if is_error.is_truthy() { reply.adopt(result)? } else { result })
}
