//! The INTERACTION Worker and its built-in tools.

use super::sandbox::HostFileSystem;
use crate::error::{Error, Result};
use crate::value::{Signal, Value};
use crate::workers::interaction::brave::{self, Download};
use crate::workers::interaction::commands::{COMMANDS, Invocation, Options};
use crate::workers::interaction::permit::Permit;
use crate::workers::interaction::{mcp, observe, output, tool, web_search};

exports![
    check_tool,
    tool_definition,
    discover_tools,
    call_tool,
    check_mcp_limits,
    mcp_timeout_ms,
    check_mcp_server,
    execute_mcp,
    observe,
    deliver,
    command_definitions,
    check_command,
    run_command,
    search_definition,
    search_origin,
    check_search,
    search,
    brave_settings,
    brave_search
];

fn check_tool(tools: Value, name: Value, value: Value, standard: Value) -> Result<()> {
    tool::check_new_name(&tools, &name)?;
    let has_validate = value.get("validate")?.is_defined();
    tool::Tool { value, has_validate, standard }.check_schema()
}

fn tool_definition(found: Value, json_schema: Value) -> Result<Value> {
    tool::definition(&found, json_schema)
}

fn discover_tools(tools: Value, sandbox: Value, names: Value, describe: Value) -> Result<Value> {
    tool::discover(&tools, &sandbox, &names, |found| describe.call(&[found]))
}

async fn call_tool(
    found: Value,
    validate: Value,
    standard: Value,
    sandbox: Value,
    id: Value,
    name: Value,
    arguments: Value,
    report_mistakes: Value,
    context: Value,
    permit: Value,
) -> Result<Value> {
    let has_validate = validate.is_defined();
    let found = found.is_defined().then_some(tool::Tool { value: found, has_validate, standard });
    let call = tool::Call { id, name, arguments, report_mistakes, context, permit: Permit(permit) };
    call.make(found, &sandbox).await
}

fn check_mcp_limits(options: Value) -> Result<()> {
    mcp::Limits::read(&options).map(drop)
}

fn mcp_timeout_ms(options: Value) -> Result<i64> {
    mcp::timeout_ms(&options)
}

fn check_mcp_server(clients: Value, name: Value, options: Value) -> Result<()> {
    mcp::check_new_server(&clients, &name, &options)
}

async fn execute_mcp(
    clients: Value,
    servers: Value,
    limits: Value,
    input: Value,
    permissions: Value,
    options: Value,
    permit: Value,
    deadline: Value,
) -> Result<Value> {
    let (signal, permit) = (Signal(options.get("signal")?), Permit(permit));
    let request =
        mcp::Request { clients, permissions, limits, servers, options, signal, permit, deadline };
    request.execute(&input).await
}

fn observe(result: Value) -> Result<Value> {
    observe::observe(&result)
}

async fn deliver(sink: Value, input: Value, context: Value, permit: Value) -> Result<Value> {
    output::deliver(&sink, input, context, Permit(permit)).await
}

fn command_definitions(options: Value) -> Result<Value> {
    Options::read(&options)?;
    Ok(Value::from_iter(COMMANDS.iter().map(|command| command.definition())))
}

fn check_command(name: Value, arguments: Value) -> Result<()> {
    invocation(&name, &arguments).map(drop)
}

async fn run_command(
    name: Value,
    arguments: Value,
    options: Value,
    disk: Value,
    sandbox: Value,
    signal: Signal,
) -> Result<Value> {
    let (mut call, options) = (invocation(&name, &arguments)?, Options::read(&options)?);
    if options.confines_symlinks {
        call.confine(&HostFileSystem(disk), &sandbox.get("workspace")?).await?;
    }
    call.run(&sandbox, &options, &signal).await
}

fn search_definition() -> Result<Value> {
    Ok(web_search::definition())
}

fn search_origin(declared: Value) -> Result<String> {
    web_search::origin(&declared)
}

fn check_search(arguments: Value) -> Result<()> {
    web_search::Query::read(&arguments).map(drop)
}

async fn search(
    provider: Value,
    origin: Value,
    sandbox: Value,
    arguments: Value,
    signal: Signal,
) -> Result<Value> {
    web_search::search(&provider, &origin, &sandbox, &arguments, &signal).await
}

fn brave_settings(options: Value) -> Result<Value> {
    brave::settings(&options)
}

async fn brave_search(get: Value, input: Value, signal: Signal) -> Result<Value> {
    brave::search(async |url| download(&get, url).await, &input, &signal).await
}

fn invocation(name: &Value, arguments: &Value) -> Result<Invocation> {
    let command = COMMANDS.iter().find(|command| *name == command.name.into());
    command.ok_or_else(|| Error::new("Unknown command tool"))?.invocation(arguments)
}

async fn download(get: &Value, url: String) -> Result<Download> {
    let [ending, body] = get.call_async(&[url.into()]).await?.fields(["ending", "body"])?;
    Ok(match ending.as_text().as_deref() {
        Some("complete") => Download::Body(body.as_text().unwrap_or_default()),
        Some("tooLarge") => Download::TooLarge,
        Some("timedOut") => Download::TimedOut,
        _ => Download::Failed,
    })
}
