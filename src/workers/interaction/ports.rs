//! What the Worker needs of the host, and the adapters for objects written in JavaScript.
//!
//! An adapter looks its method up on each call and calls it as a method. No answer is trusted.

use crate::error::Result;
use crate::value::{Pending, Signal, Value};

pub trait Permissions {
    /// Fails with the denial.
    fn assert(&self, kind: &str, name: &Value) -> Result<()>;
}

pub trait CommandRunner {
    fn run(&self, command: Value, signal: &Signal) -> Pending;
}

/// Tools or MCP clients, by name.
pub trait Directory {
    type Entry;

    fn find(&self, name: &Value) -> Result<Option<Self::Entry>>;
}

pub trait McpClient {
    fn list_tools(&self, parameters: Value, options: &Value) -> Pending;
    fn call_tool(&self, parameters: Value, options: &Value) -> Pending;
}

pub trait OutputSink {
    fn deliver(&self, input: Value, context: Value) -> Pending;
}

pub trait SearchProvider {
    fn search(&self, request: Value, signal: &Signal) -> Pending;
}

/// A `Sandbox`, or a host's stand-in for one.
impl Permissions for Value {
    fn assert(&self, kind: &str, name: &Value) -> Result<()> {
        self.call_method("assert", &[kind.into(), name.clone()]).map(drop)
    }
}

impl CommandRunner for Value {
    fn run(&self, command: Value, signal: &Signal) -> Pending {
        self.call_method_async("run", &[command, signal.0.clone()])
    }
}

/// A `Map`.
impl Directory for Value {
    type Entry = Value;

    fn find(&self, name: &Value) -> Result<Option<Value>> {
        Ok(self.call_method("get", std::slice::from_ref(name))?.present().cloned())
    }
}

impl McpClient for Value {
    fn list_tools(&self, parameters: Value, options: &Value) -> Pending {
        self.call_method_async("listTools", &[parameters, options.clone()])
    }

    fn call_tool(&self, parameters: Value, options: &Value) -> Pending {
        self.call_method_async("callTool", &[parameters, options.clone()])
    }
}

impl OutputSink for Value {
    fn deliver(&self, input: Value, context: Value) -> Pending {
        self.call_method_async("deliver", &[input, context])
    }
}

impl SearchProvider for Value {
    fn search(&self, request: Value, signal: &Signal) -> Pending {
        self.call_method_async("search", &[request, object! { "signal" =>? signal.0.present() }])
    }
}
