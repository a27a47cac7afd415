//! The INTERACTION Worker and its built-in tools.

use super::sandbox::HostFileSystem;
use crate::error::{Error, Result};
use crate::value::{Function, Signal, Value};
use crate::workers::interaction::brave::{self, Download};
use crate::workers::interaction::commands::{COMMANDS, Invocation, Options};
use crate::workers::interaction::{mcp, observe, output, tool, web_search};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "checkTool" => Function::new(|[tools, name, new_tool]| {
            tool::check_new_name(&tools, &name)?;
            tool::check_schema(&new_tool)
        }),
        "toolDefinitions" => Function::new(|[tools]| tool::definitions(&tools)),
        "callTool" => {
            Function::task(|[found, validate, sandbox, id, name, arguments, context]| async move {
                let call = tool::Call { id, name, arguments };
                if found.is_defined() && validate.is_undefined() {
                    return tool::call(Some(&tool::SchemaChecked(found)), &sandbox, call, context)
                        .await;
                }
                tool::call(found.defined(), &sandbox, call, context).await
            })
        }
        "checkMcpLimits" => Function::new(|[options]| mcp::Limits::read(&options).map(drop)),
        "checkMcpServer" => Function::new(|[clients, name]| mcp::check_new_server(&clients, &name)),
        "executeMcp" => {
            Function::task(|[clients, servers, limits, input, permissions, options]| async move {
                let signal = Signal(options.get("signal")?);
                let request =
                    mcp::Request { clients, permissions, limits, servers, options, signal };
                request.execute(&input).await
            })
        }
        "observe" => Function::new(|[input]| observe::observe(&input)),
        "deliver" => Function::task(|[sink, input, context]| async move {
            output::deliver(&sink, input, context).await
        }),
        "commandDefinitions" => Function::new(|[options]| {
            Options::read(&options)?;
            Ok(Value::from_iter(COMMANDS.iter().map(|command| command.definition())))
        }),
        "checkCommand" => {
            Function::new(|[name, arguments]| invocation(&name, &arguments).map(drop))
        }
        "runCommand" => {
            Function::task(|[name, arguments, options, disk, sandbox, signal]| async move {
                let (mut call, options) =
                    (invocation(&name, &arguments)?, Options::read(&options)?);
                if options.confines_symlinks {
                    call.confine(&HostFileSystem(disk), &sandbox.get("workspace")?).await?;
                }
                call.run(&sandbox, &options, &Signal(signal)).await
            })
        }
        "searchDefinition" => Function::new(|[]| Ok(web_search::definition())),
        "searchOrigin" => Function::new(|[declared]| web_search::origin(&declared)),
        "checkSearch" => Function::new(|[arguments]| web_search::Query::read(&arguments).map(drop)),
        "search" => Function::task(|[provider, origin, sandbox, arguments, signal]| async move {
            web_search::search(&provider, &origin, &sandbox, &arguments, &Signal(signal)).await
        }),
        "braveSettings" => Function::new(|[options]| brave::settings(&options)),
        "braveSearch" => Function::task(|[get, input, signal]| async move {
            brave::search(async |url| download(&get, url).await, &input, &Signal(signal)).await
        }),
        _ => return None,
    })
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
