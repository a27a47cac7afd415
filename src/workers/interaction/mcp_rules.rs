//! Which tools of an MCP server may run, and which need approval: by the server's annotations, and
//! by what the host said when it registered the server.

use super::check::must;
use crate::error::Result;
use crate::value::{Text, Value};

/// What a tool's annotations say. One that is left out promises nothing and asks for nothing.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    pub is_destructive: bool,
    pub is_idempotent: bool,
}

impl Hints {
    pub fn read(annotations: &Value) -> Result<Self> {
        let hints = annotations.fields(["destructiveHint", "readOnlyHint", "idempotentHint"])?;
        let [is_destructive, is_read_only, is_idempotent] = hints.map(|it| it == true.into());
        Ok(Self { is_destructive, is_idempotent: is_read_only || is_idempotent })
    }
}

/// An `McpServerOptions`.
pub struct Rules {
    /// For every tool that no list names.
    requires_approval: Option<bool>,
    asked: Vec<Text>,
    waived: Vec<Text>,
    disabled: Vec<Text>,
}

impl Rules {
    pub fn read(options: &Value) -> Result<Self> {
        let [required, waived, disabled] =
            options.fields(["requiresApproval", "autoApprove", "disabledTools"])?;
        let requires_approval = required.as_bool();
        let asked = match requires_approval {
            Some(_) => Vec::new(),
            None => names(&required, "requiresApproval", "true, false or ")?,
        };
        let waived = names(&waived, "autoApprove", "")?;
        Ok(Self {
            requires_approval,
            asked,
            waived,
            disabled: names(&disabled, "disabledTools", "")?,
        })
    }

    pub fn is_disabled(&self, tool: &Text) -> bool {
        self.disabled.contains(tool)
    }

    /// Nothing where the annotations decide.
    pub fn requires_approval(&self, tool: &Text) -> Option<bool> {
        if self.asked.contains(tool) {
            Some(true)
        } else if self.waived.contains(tool) {
            Some(false)
        } else {
            self.requires_approval
        }
    }
}

fn names(list: &Value, field: &str, other_forms: &str) -> Result<Vec<Text>> {
    if list.is_nullish() {
        return Ok(Vec::new());
    }
    let names = list.items()?.and_then(|items| items.iter().map(Value::as_text).collect());
    names.ok_or_else(|| must(field, &format!("be {other_forms}a list of tool names")))
}
