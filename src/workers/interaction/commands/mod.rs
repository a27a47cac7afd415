//! Tools that read the workspace with standard programs. A model fills in named arguments; it
//! never writes a command line, and no shell is involved.

mod catalogue;
mod parameter;

pub use catalogue::COMMANDS;
use catalogue::Command;

use super::check::{self, must};
use super::ports::CommandRunner;
use crate::error::{Result, ensure};
use crate::sandbox::files::{self, FileSystem};
use crate::value::{Object, Signal, Text, Value};

pub struct Options {
    lines: usize,
    stdout_bytes: usize,
    stderr_bytes: usize,
    pub confines_symlinks: bool,
}

impl Options {
    pub fn read(options: &Value) -> Result<Self> {
        let [lines, stdout, stderr, confine] =
            options.fields(["maxEntries", "maxOutputBytes", "maxErrorBytes", "confineSymlinks"])?;
        let limit = |given: Value, name, default, max| {
            let limit = given.present().map_or(Ok(default), |it| check::integer(it, name, 1, max));
            limit.map(|limit| limit as usize)
        };
        Ok(Self {
            lines: limit(lines, "maxEntries", 1000, 10_000)?,
            stdout_bytes: limit(stdout, "maxOutputBytes", 65_536, 1 << 20)?,
            stderr_bytes: limit(stderr, "maxErrorBytes", 8192, 1 << 16)?,
            confines_symlinks: confine
                .present()
                .map_or(Some(true), Value::as_bool)
                .ok_or_else(|| must("confineSymlinks", "be boolean"))?,
        })
    }
}

impl Command {
    pub fn definition(&self) -> Value {
        let properties: Object = self.parameters.iter().map(|it| (it.name, it.schema())).collect();
        let required = self.parameters.iter().filter(|it| it.is_required);
        let required: Vec<Value> = required.map(|it| it.name.into()).collect();
        object! {
            "name" => self.name,
            "description" => self.description,
            "effects" => array!["read", "execute"],
            "requiresApproval" => false,
            "inputSchema" => object! {
                "type" => "object",
                "additionalProperties" => false,
                "properties" => properties,
                "required" =>? (!required.is_empty()).then_some(required),
            },
        }
    }

    /// Checks the arguments of a call.
    pub fn invocation(&'static self, arguments: &Value) -> Result<Invocation> {
        let given = arguments.entries()?.ok_or_else(|| must("arguments", "be an object"))?;
        let is_known = |key: &Text| self.parameters.iter().any(|it| *key == it.name);
        ensure(given.keys().all(is_known), "Unexpected command argument")?;
        let words = self.parameters.iter().map(|it| it.words(&given.get(it.name).into()));
        Ok(Invocation { command: self, words: words.collect::<Result<_>>()? })
    }
}

/// A command with checked arguments.
pub struct Invocation {
    command: &'static Command,
    /// For each of the command's parameters.
    words: Vec<Vec<Text>>,
}

impl Invocation {
    /// Denies a path that leads out of the workspace, and keeps `grep` from following the links
    /// that it meets on its way down. A missing file is left for the program to report.
    pub async fn confine(&mut self, disk: &impl FileSystem, workspace: &Value) -> Result<()> {
        for (parameter, words) in self.command.parameters.iter().zip(&mut self.words) {
            for word in words {
                // A stand-in for the Sandbox may have no workspace on this host.
                if parameter.names_files() && workspace.is_defined() {
                    files::check_inside(disk, workspace, word).await?;
                } else if parameter.name == "recursive" {
                    *word = "-r".into();
                }
            }
        }
        Ok(())
    }

    pub async fn run(
        &self,
        runner: &impl CommandRunner,
        options: &Options,
        signal: &Signal,
    ) -> Result<Value> {
        let command = object! { "command" => self.command.name, "args" => self.args() };
        let result = runner.run(command.clone(), signal).await?;
        let [stdout, stderr, exit_code] = result.fields(["stdout", "stderr", "exitCode"])?;
        let cut_stdout = shortened(&stdout, "stdout", options.stdout_bytes, options.lines)?;
        let cut_stderr = shortened(&stderr, "stderr", options.stderr_bytes, options.lines)?;
        let is_truncated = cut_stdout.is_some() || cut_stderr.is_some();
        let stdout = cut_stdout.unwrap_or(stdout);
        let failed = exit_code.as_number() != Some(0.0);
        let problem = format!("Command exited with code {}", exit_code.to_js_string()?);
        Ok(object! {
            "status" => if failed { "failed" } else { "success" },
            "content" => &stdout,
            "structuredContent" => command.spread(&object! {
                "stdout" => stdout,
                "stderr" => cut_stderr.unwrap_or(stderr),
                "exitCode" => exit_code,
                "truncated" => is_truncated,
            })?,
            "error" =>? failed.then(|| object! { "code" => "COMMAND_EXIT_NONZERO", "message" => problem }),
        })
    }

    fn args(&self) -> Value {
        let mut args = Vec::new();
        for word in self.command.template.split_whitespace() {
            let name = word.strip_prefix('$');
            match self.command.parameters.iter().position(|it| Some(it.name) == name) {
                Some(index) => args.extend(self.words[index].iter().map(Value::from)),
                None => args.push(word.into()),
            }
        }
        args.into()
    }
}

/// What is left of a stream within its limits; `None` if that is all of it.
fn shortened(stream: &Value, name: &str, bytes: usize, lines: usize) -> Result<Option<Value>> {
    let text = stream.as_text().ok_or_else(|| must(name, "be a string"))?;
    let whole = text.to_utf8();
    let fitting = (0..=bytes.min(whole.len())).rev().find_map(|end| whole.get(..end));
    let end = fitting.unwrap_or_default().split_inclusive('\n').take(lines).map(str::len).sum();
    Ok((end < whole.len()).then(|| Text::from_utf8(&whole[..end]).into()))
}
