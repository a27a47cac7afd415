//! What makes a command well formed, and which commands the local executor starts.

use std::path::Path;

use crate::error::{Error, Result, ensure};
use crate::value::{MAX_TIMEOUT_MS, Object, Signal, Text, Value};

const DEFAULT_TIMEOUT_MS: i64 = 5000;
const DEFAULT_OUTPUT_BYTES: i64 = 65_536;
const MAX_OUTPUT_BYTES: i64 = 16 << 20;
const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// A checked `{ command, args }` that later edits to the original do not reach.
pub fn copy(command: &Value) -> Result<Value> {
    let [program, args] = command.fields(["command", "args"])?;
    match (program_name(&program), arguments(&args)?) {
        (Some(program), Some(args)) => Ok(object! { "command" => program, "args" => args }),
        _ => Err(Error::new("Invalid sandbox command")),
    }
}

/// The options of a local executor: checked, copied, and with every default filled in.
pub fn local_settings(options: &Value) -> Result<Value> {
    let [timeout, output, commands, env] =
        options.fields(["timeoutMs", "maxOutputBytes", "commands", "env"])?;
    let limit = |given: &Value, default, max| {
        let invalid = || Error::new("Invalid local executor timeout or output limit");
        given.limit_or(default, max).ok_or_else(invalid)
    };
    Ok(object! {
        "timeoutMs" => limit(&timeout, DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS)?,
        "maxOutputBytes" => limit(&output, DEFAULT_OUTPUT_BYTES, MAX_OUTPUT_BYTES)?,
        "commands" => enabled_programs(&commands)?,
        "env" => child_environment(&env)?,
    })
}

/// The command that a local executor may start now. `enabled` has no wildcard.
pub fn admit(enabled: &Value, command: &Value, signal: &Signal) -> Result<Value> {
    signal.check()?;
    let [program, args] = command.fields(["command", "args"])?;
    let is_enabled = enabled.call_method("includes", std::slice::from_ref(&program))?.is_truthy();
    ensure(is_enabled, "Command is not enabled in this executor")?;
    let args = arguments(&args)?.ok_or_else(|| Error::new("Invalid command arguments"))?;
    Ok(object! { "command" => program, "args" => args })
}

/// A relative path is refused, as it would name a different program in each workspace.
fn enabled_programs(commands: &Value) -> Result<Value> {
    let is_fixed = |name: &Text| Path::new(&**name).is_absolute() || !name.contains(['/', '\\']);
    let program = |name: &Value| program_name(name).filter(is_fixed);
    let programs = commands.items()?.and_then(|names| names.iter().map(program).collect());
    programs.ok_or_else(|| Error::new("Commands must be executable names or absolute paths"))
}

fn child_environment(extra: &Value) -> Result<Object> {
    let mut variables = Object::from_iter([("PATH", DEFAULT_PATH)]);
    let Some(extra) = extra.present() else { return Ok(variables) };
    let is_variable = |(name, value): &(Text, Value)| {
        !name.is_empty() && !name.contains(['=', '\0']) && without_nul(value).is_some()
    };
    let extra = extra.entries()?.filter(|extra| extra.iter().all(is_variable));
    let extra = extra.ok_or_else(|| Error::new("Invalid executor environment"))?;
    variables.extend(extra.iter().cloned());
    // Windows spells it `Path`, and of two spellings Node passes on only the first in order.
    let is_path = |name: &Text| cfg!(windows) && name.eq_ignore_ascii_case("PATH");
    let paths = extra.iter().filter(|(name, _)| is_path(name));
    variables.extend(paths.map(|(_, value)| (Text::from("PATH"), value.clone())));
    Ok(variables)
}

fn program_name(value: &Value) -> Option<Text> {
    without_nul(value).filter(|name| !name.is_blank())
}

fn arguments(args: &Value) -> Result<Option<Value>> {
    let args = args.items()?.filter(|args| args.iter().all(|arg| without_nul(arg).is_some()));
    Ok(args.map(Value::Array))
}

fn without_nul(value: &Value) -> Option<Text> {
    value.as_text().filter(|text| !text.contains('\0'))
}
