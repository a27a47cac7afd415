//! A cooperative guard: whatever is not granted is denied, but only to code that asks.

pub mod command;
pub mod files;
pub mod policy;

use files::FileSystem;

use crate::error::{Error, Result};
use crate::value::{Signal, Value};

/// The public fields of a `Sandbox`, as they are when one of its methods is called.
pub struct Sandbox<F> {
    pub file_system: F,
    pub workspace: Value,
    pub policy: Value,
    pub executor: Value,
}

impl<F: FileSystem> Sandbox<F> {
    pub async fn read_text(&self, path: &Value, signal: &Signal) -> Result<Value> {
        signal.check()?;
        self.require_file_access("read")?;
        let file = files::existing(&self.file_system, &self.workspace, path).await?;
        files::read(&self.file_system, &file, signal).await
    }

    pub async fn write_text(&self, path: &Value, content: &Value, signal: &Signal) -> Result<()> {
        signal.check()?;
        self.require_file_access("write")?;
        if !content.is_string() && !self.file_system.is_bytes(content)? {
            return Err(Error::of("TypeError", "File content must be a string or a byte array"));
        }
        let file = files::writable(&self.file_system, &self.workspace, path).await?;
        signal.check()?;
        self.file_system.write(&file, content).await
    }

    pub async fn run(&self, command: &Value, signal: &Signal) -> Result<Value> {
        if !self.grants("execute")? || !self.executor.is_truthy() {
            return Err(denied("execution requires an enabled SandboxExecutor"));
        }
        signal.check()?;
        let command = command::copy(command)?;
        let workspace = self.file_system.real_path(&self.workspace).await?;
        signal.check()?;
        let options = object! { "workspace" => workspace, "signal" =>? signal.0.present() };
        let result = self.executor.call_method_async("run", &[command, options]).await?;
        signal.check()?;
        Ok(result)
    }

    fn grants(&self, flag: &str) -> Result<bool> {
        Ok(self.policy.get(flag)?.as_bool() == Some(true))
    }

    fn require_file_access(&self, flag: &str) -> Result<()> {
        if self.grants(flag)? { Ok(()) } else { Err(denied(&format!("filesystem:{flag}"))) }
    }
}

fn denied(permission: &str) -> Error {
    Error::of("PermissionDeniedError", permission)
}
