//! What an agent node needs and a run would lack: its Workers, tools, MCP servers and a model.

use super::MAX_PROBLEMS;
use crate::agent::diagnostic::{Code, Pointer};
use crate::config::environment::PROVIDERS;
use crate::error::{Error, Result};
use crate::sandbox::policy::grants;
use crate::text::spelling::did_you_mean;
use crate::value::{Text, Value};
use crate::workers::infer::SAMPLE;

/// What the command's own Workers have. Nothing is known of those that a host has replaced.
pub struct Supplies {
    pub tools: Option<Vec<Text>>,
    pub servers: Option<Vec<Text>>,
    /// The `SandboxPolicy` for both of those, or `undefined`.
    pub policy: Value,
    pub lacks_provider: bool,
    pub lacks_model: bool,
}

/// If a host may bring more, so that the supplies are not `complete`, only a name that looks like a
/// slip is unknown.
pub fn lacks(
    source: &Value,
    supplies: &Supplies,
    node_types: &[Text],
    is_complete: bool,
) -> Result<Vec<Error>> {
    let mut search = Search { supplies, node_types, is_complete, errors: Vec::new() };
    for (name, graph) in source.get("graphs")?.entries()?.unwrap_or_default().iter() {
        for (index, node) in graph.get("nodes")?.items()?.unwrap_or_default().iter().enumerate() {
            if node.get("kind")? == "agent".into() {
                search.node(node, &Pointer::to(&["graphs", name, "nodes", &index.to_string()]))?;
            }
        }
    }
    Ok(search.errors)
}

struct Search<'a> {
    supplies: &'a Supplies,
    node_types: &'a [Text],
    is_complete: bool,
    errors: Vec<Error>,
}

impl Search<'_> {
    fn node(&mut self, node: &Value, at: &Pointer) -> Result<()> {
        let [model, thread, tools] = node.fields(["model", "thread", "tools"])?;
        if self.is_served(SAMPLE, &at.child("kind")) {
            self.model(&model, &at.child("kind"));
        }
        if !thread.is_nullish() && self.is_served("MEMORY.QUERY", &at.child("thread")) {
            self.is_served("MEMORY.WRITE", &at.child("thread"));
        }
        for (index, tool) in tools.items()?.unwrap_or_default().iter().enumerate() {
            // The compiler reports any other entry.
            let Some(name) = tool.as_nonblank().filter(|it| it != "*") else { continue };
            if self.errors.len() >= MAX_PROBLEMS {
                break;
            }
            let at = at.child("tools").child(index.to_string());
            match name.split_once('/') {
                None => self.named(&TOOL, &name, self.supplies.tools.as_deref(), &at)?,
                Some((server, _)) => {
                    self.named(&SERVER, server, self.supplies.servers.as_deref(), &at)?;
                }
            }
        }
        Ok(())
    }

    fn is_served(&mut self, node_type: &str, at: &Pointer) -> bool {
        let is_served = self.node_types.iter().any(|it| it == node_type);
        if !is_served && self.is_complete {
            let hint = r#"list a Worker for it in "deployment", or add one with --host"#;
            self.add(at, format!("no Worker exposes {node_type}"), hint.into());
        }
        is_served
    }

    fn model(&mut self, model: &Value, at: &Pointer) {
        let settings = if self.supplies.lacks_provider {
            format!(
                "put these lines in .env, with your own vendor, key and model:\n    \
                {PROVIDERS}=primary\n    \
                DITTO_SHARED_PROVIDER_PRIMARY_PRESET=openai\n    \
                DITTO_SHARED_PROVIDER_PRIMARY_API_KEY=...\n    \
                DITTO_WORKER_INFER_MODEL_PROVIDER=primary\n    \
                DITTO_WORKER_INFER_MODEL=gpt-5-mini"
            )
        } else if self.supplies.lacks_model && model.is_nullish() {
            "give the node a \"model\", or set DITTO_WORKER_INFER_MODEL_PROVIDER and \
            DITTO_WORKER_INFER_MODEL in .env"
                .into()
        } else {
            return;
        };
        self.add(at, "no model is set".into(), settings);
    }

    fn named(
        &mut self,
        kind: &Kind,
        name: &str,
        known: Option<&[Text]>,
        at: &Pointer,
    ) -> Result<()> {
        let Kind { noun, list, .. } = kind;
        let Some(known) = known.filter(|_| self.is_served(kind.node_type, at)) else {
            return Ok(());
        };
        if !known.iter().any(|it| it == name) {
            let guess = did_you_mean(name, known);
            if guess.is_some() || self.is_complete {
                let hint = guess.unwrap_or_else(|| kind.remedy.into());
                self.add(at, format!("there is no {noun} {name}"), hint);
                return Ok(());
            }
        }
        let granted = grants(&self.supplies.policy.get(list)?)?.map(|it| it.items()).transpose()?;
        if granted.flatten().is_some_and(|names| !names.contains(&name.into())) {
            let hint = format!("add {name} to DITTO_SHARED_SANDBOX_ALLOW_{}", list.to_uppercase());
            self.add(at, format!("the {noun} {name} is not permitted"), hint);
        }
        Ok(())
    }

    fn add(&mut self, at: &Pointer, message: String, hint: String) {
        if self.errors.len() < MAX_PROBLEMS {
            let detail = object! { "path" => at.to_string(), "hint" => hint };
            self.errors.push(at.error(Code::WorkerBinding, message).with_detail(detail));
        }
    }
}

/// Something that `tools` names.
struct Kind {
    noun: &'static str,
    node_type: &'static str,
    /// Its key in a `SandboxPolicy`.
    list: &'static str,
    remedy: &'static str,
}

const TOOL: Kind = Kind {
    noun: "tool",
    node_type: "INTERACTION.ACT.TOOL",
    list: "tools",
    remedy: "export it in `tools` from the module of --host",
};

const SERVER: Kind = Kind {
    noun: "MCP server",
    node_type: "INTERACTION.ACT.MCP",
    list: "mcp",
    remedy: "list it in the file of --mcp",
};
