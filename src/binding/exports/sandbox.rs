//! `Sandbox` and the local executor.

use crate::error::Result;
use crate::sandbox::files::FileSystem;
use crate::sandbox::{Sandbox, command, policy};
use crate::value::{Function, Signal, Text, Value};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "copyPolicy" => Function::new(|[given]| {
            let (copy, lists) = policy::copy(&given)?;
            Ok(array![copy, Value::from_iter(lists)])
        }),
        "grants" => Function::new(|[list]| policy::grants(&list)),
        "readText" => Function::task(|[disk, this, path, signal]| async move {
            sandbox(disk, &this)?.read_text(&path, &Signal(signal)).await
        }),
        "writeText" => Function::task(|[disk, this, path, content, signal]| async move {
            sandbox(disk, &this)?.write_text(&path, &content, &Signal(signal)).await
        }),
        "run" => Function::task(|[disk, this, command, signal]| async move {
            sandbox(disk, &this)?.run(&command, &Signal(signal)).await
        }),
        "localSettings" => Function::new(|[options]| command::local_settings(&options)),
        "admit" => Function::new(|[enabled, command, signal]| {
            command::admit(&enabled, &command, &Signal(signal))
        }),
        _ => return None,
    })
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

    async fn read(&self, file: &Text, signal: &Signal) -> Result<Value> {
        self.0.call_method_async("read", &[file.into(), signal.0.clone()]).await
    }

    async fn write(&self, file: &Text, content: &Value, signal: &Signal) -> Result<()> {
        let arguments = [file.into(), content.clone(), signal.0.clone()];
        self.0.call_method_async("write", &arguments).await.map(drop)
    }

    fn is_bytes(&self, content: &Value) -> Result<bool> {
        Ok(self.0.call_method("isBytes", std::slice::from_ref(content))?.is_truthy())
    }
}
