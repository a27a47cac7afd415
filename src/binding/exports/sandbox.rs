//! `Sandbox` and the local executor.

use crate::error::Result;
use crate::sandbox::files::FileSystem;
use crate::sandbox::{Sandbox, command, policy};
use crate::value::{Signal, Text, Value};

exports![copy_policy, grants, read_text, write_text, run, local_settings, admit];

fn copy_policy(given: Value) -> Result<Value> {
    let (copy, lists) = policy::copy(&given)?;
    Ok(array![copy, Value::from_iter(lists)])
}

fn grants(list: Value) -> Result<Option<Value>> {
    policy::grants(&list)
}

async fn read_text(disk: Value, owner: Value, path: Value, signal: Signal) -> Result<Value> {
    sandbox(disk, &owner)?.read_text(&path, &signal).await
}

async fn write_text(
    disk: Value,
    owner: Value,
    path: Value,
    content: Value,
    signal: Signal,
) -> Result<()> {
    sandbox(disk, &owner)?.write_text(&path, &content, &signal).await
}

async fn run(disk: Value, owner: Value, command: Value, signal: Signal) -> Result<Value> {
    sandbox(disk, &owner)?.run(&command, &signal).await
}

fn local_settings(options: Value) -> Result<Value> {
    command::local_settings(&options)
}

fn admit(enabled: Value, command: Value, signal: Signal) -> Result<Value> {
    command::admit(&enabled, &command, &signal)
}

fn sandbox(disk: Value, this: &Value) -> Result<Sandbox<HostFileSystem>> {
    let [workspace, policy, executor] = this.fields(["workspace", "policy", "executor"])?;
    Ok(Sandbox { file_system: HostFileSystem(disk), workspace, policy, executor })
}

/// The object in `js/runtime/sandbox/file-system.ts`.
pub(super) struct HostFileSystem(pub Value);

impl FileSystem for HostFileSystem {
    fn resolve(&self, base: &Text, path: &Value) -> Result<Text> {
        self.0.call_method("resolve", &[base.into(), path.clone()])?.to_js_string()
    }

    async fn real_path(&self, path: &Value) -> Result<Text> {
        self.0.call_method_async("realPath", std::slice::from_ref(path)).await?.to_js_string()
    }

    async fn find_entry(&self, path: &Text) -> Result<()> {
        self.0.call_method_async("findEntry", &[path.into()]).await.map(drop)
    }

    async fn size(&self, file: &Text) -> Result<f64> {
        Ok(self.0.call_method_async("size", &[file.into()]).await?.as_number().unwrap_or_default())
    }

    async fn read(&self, file: &Text, signal: &Signal) -> Result<Value> {
        self.0.call_method_async("read", &[file.into(), signal.0.clone()]).await
    }

    async fn write(&self, file: &Text, content: &Value) -> Result<()> {
        let arguments = [file.into(), content.clone()];
        self.0.call_method_async("write", &arguments).await.map(drop)
    }

    fn is_bytes(&self, content: &Value) -> Result<bool> {
        Ok(self.0.call_method("isBytes", std::slice::from_ref(content))?.is_truthy())
    }
}
