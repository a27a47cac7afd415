//! The servers of an MCP file, as Claude, Cursor, VS Code and Cline save it.
//!
//! Other programs keep fields and whole servers of their own there. So unknown fields are let be,
//! and what is wrong with an entry belongs to that entry alone.

use super::definition::place;
use super::{Problem, json_text};
use crate::error::Result;
use crate::text::positions::Outline;
use crate::value::{Text, Value};

const CODE: &str = "INVALID_MCP_SERVER";
const EXAMPLE: &str =
    r#"for example: { "mcpServers": { "files": { "command": "node", "args": ["server.mjs"] } } }"#;

/// The last is that of VS Code's `settings.json`.
const TABLES: [&[&str]; 3] = [&["mcpServers"], &["servers"], &["mcp", "servers"]];

/// Cline counts seconds, up to this many. Claude Code counts milliseconds.
const MAX_TIMEOUT_SECONDS: f64 = 3600.0;

/// The `McpFile` of `js/mcp/file.ts`.
pub fn read(text: &str) -> Result<Value> {
    let unusable = |problems: Vec<Problem>| {
        Ok(object! { "problems" => Value::from_iter(problems), "servers" => array![] })
    };
    let plain = &without_comments(text).unwrap_or_else(|| text.to_owned());
    let (file, outline) = match json_text::read(plain) {
        Ok(read) => read,
        Err(problem) => return unusable(vec![*problem]),
    };
    // Of two `disabledTools`, the first would be dropped without a word.
    let changes = json_text::silent_changes(plain);
    if !changes.is_empty() {
        return unusable(changes);
    }
    for keys in TABLES {
        let holder = keys[..keys.len() - 1].iter().try_fold(file.clone(), |it, key| it.get(key))?;
        let Value::Object(table) = holder.get(keys[keys.len() - 1])? else { continue };
        let inputs = holder.get("inputs")?;
        let mut servers = Vec::new();
        for (name, value) in table.iter() {
            if value.get("disabled")? != true.into() && !name.is_blank() {
                let path = format!("/{}/{}", keys.join("/"), escaped(name));
                servers.push(
                    Entry { value, path, outline: &outline, problems: Vec::new() }.read(name)?,
                );
            }
        }
        return Ok(object! { "problems" => array![], "servers" => servers, "inputs" =>? inputs });
    }
    unusable(vec![problem(
        r#"expected an object "mcpServers" or "servers""#,
        "/mcpServers",
        &outline,
    )])
}

/// Comments and trailing commas become spaces. What cannot be stripped is not JSON either.
fn without_comments(text: &str) -> Option<String> {
    let mut stripped = text.to_owned();
    json_strip_comments::strip(&mut stripped).ok()?;
    // Line breaks within a comment are put back, so that problems have their true lines.
    let bytes = text.bytes().zip(stripped.bytes());
    String::from_utf8(
        bytes.map(|(old, new)| if b"\r\n".contains(&old) { old } else { new }).collect(),
    )
    .ok()
}

fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

fn problem(message: &str, path: &str, outline: &Outline) -> Problem {
    place(Problem::new(CODE, message).or_hint(Some(EXAMPLE)), path.into(), outline)
}

struct Entry<'a> {
    value: &'a Value,
    path: String,
    outline: &'a Outline,
    problems: Vec<Problem>,
}

impl Entry<'_> {
    fn read(mut self, name: &Text) -> Result<Value> {
        let kinds = r#""stdio", "http" or "sse""#;
        let is_sse = self.field(&["type", "transportType"], kinds, |it| {
            match &*it.as_text()?.to_lowercase().replace(['-', '_'], "") {
                "stdio" | "http" | "streamablehttp" => Some(false.into()),
                "sse" => Some(true.into()),
                _ => None,
            }
        })?;
        let launch = object! {
            "command" =>? self.field(&["command"], "a string", text)?,
            "args" =>? self.field(&["args"], "a list of strings", list)?,
            "env" =>? self.field(&["env"], "an object of strings", table)?,
            "envFile" =>? self.field(&["envFile"], "a string", text)?,
            "cwd" =>? self.field(&["cwd"], "a string", text)?,
            "url" =>? self.field(&["url", "serverUrl", "httpUrl"], "a string", text)?,
            "headers" =>? self.field(&["headers"], "an object of strings", table)?,
        };
        if self.problems.is_empty()
            && launch.fields(["command", "url"])?.iter().all(Value::is_undefined)
        {
            let message = r#"expected a "command" with a list of "args", or a "url""#;
            self.problems.push(problem(message, &self.path, self.outline));
        }
        let names = "a list of tool names";
        let approval = |it: &Value| it.as_bool().map(Value::from).or_else(|| list(it));
        let options = object! {
            "requiresApproval" =>? self.field(&["requiresApproval"], &format!("true, false or {names}"), approval)?,
            "autoApprove" =>? self.field(&["autoApprove", "alwaysAllow"], names, list)?,
            "disabledTools" =>? self.field(&["disabledTools"], names, list)?,
        };
        self.field(&["disabled"], "true or false, without quotes", |it| {
            it.as_bool().map(Value::from)
        })?;
        self.refuse_misspelt_guards()?;
        let timeout =
            self.value.get("timeout")?.as_finite().map(|it| match it <= MAX_TIMEOUT_SECONDS {
                true => it * 1000.0,
                false => it.min(i32::MAX.into()),
            });
        Ok(object! {
            "name" => name,
            "launch" => launch,
            "isSse" => is_sse.is_truthy(),
            "options" => options,
            "timeoutMs" =>? timeout,
            "problems" => Value::from_iter(self.problems),
        })
    }

    /// The first of `keys` that is there, as `convert` gives it.
    fn field(
        &mut self,
        keys: &[&str],
        expected: &str,
        convert: impl Fn(&Value) -> Option<Value>,
    ) -> Result<Value> {
        for key in keys {
            let Some(converted) = self.value.get(key)?.present().map(&convert) else { continue };
            if converted.is_none() {
                self.refuse(key, &format!(r#""{key}" must be {expected}"#));
            }
            return Ok(converted.into());
        }
        Ok(Value::Undefined)
    }

    fn refuse(&mut self, key: &str, message: &str) {
        let path = format!("{}/{}", self.path, escaped(key));
        self.problems.push(problem(message, &path, self.outline));
    }

    /// Such a field would be let be like any unknown one, and the tool would run.
    fn refuse_misspelt_guards(&mut self) -> Result<()> {
        let stem = |key: &str| key.to_lowercase().replace(['-', '_', 's', 'd'], "");
        for (key, _) in self.value.entries()?.unwrap_or_default().iter() {
            for meant in ["requiresApproval", "disabledTools"] {
                if key != meant && stem(key) == stem(meant) {
                    self.refuse(key, &format!(r#""{key}" must be spelt "{meant}""#));
                }
            }
        }
        Ok(())
    }
}

fn text(value: &Value) -> Option<Value> {
    value.is_string().then(|| value.clone())
}

/// People leave the quotes off a port or a flag.
fn scalar(value: &Value) -> Option<Value> {
    let is_scalar = matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_));
    value.to_js_string().ok().filter(|_| is_scalar).map(Value::from)
}

fn list(value: &Value) -> Option<Value> {
    let Value::Array(items) = value else { return None };
    items.iter().map(scalar).collect::<Option<Vec<_>>>().map(Value::from)
}

/// VS Code writes `null` for a variable that is not to be set.
fn table(value: &Value) -> Option<Value> {
    let Value::Object(fields) = value else { return None };
    let set = fields.iter().filter(|(_, value)| !value.is_nullish());
    let fields = set.map(|(key, value)| Some((key.clone(), scalar(value)?)));
    Some(Value::Object(std::rc::Rc::new(fields.collect::<Option<_>>()?)))
}
