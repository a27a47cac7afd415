//! What `ditto check` says: every problem of a file or of the environment, with its place and a
//! hint. What is valid is decided elsewhere; this asks those rules, and finds the line.

pub mod agent_nodes;
pub mod definition;
pub mod environment;
pub mod failures;
pub mod json_text;
pub mod mcp_file;
mod memory_requests;
pub mod settings;

use crate::error::Error;
use crate::text::positions::Position;
use crate::value::{Text, Value};

/// Checking one source ends after this many.
const MAX_PROBLEMS: usize = 200;

/// For a file that was copied from a chat or a README.
const FENCE_HINT: &str = "remove the ``` lines of Markdown's code fence";

/// The `Problem` of `js/cli/problems.ts`, less its file.
#[derive(Default)]
pub struct Problem {
    /// A run can go ahead in spite of a warning.
    is_warning: bool,
    code: Text,
    message: Text,
    hint: Option<Text>,
    position: Option<Position>,
    /// A JSON Pointer into a definition.
    path: Option<Text>,
    variable: Option<Text>,
}

impl Problem {
    fn new(code: &str, message: impl Into<Text>) -> Self {
        Self { code: code.into(), message: message.into(), ..Self::default() }
    }

    /// One of our own errors, with what its detail adds.
    fn of(error: &Error, code: &str) -> Self {
        let text = |key| error.detail(key).as_text();
        Self { hint: text("hint"), variable: text("variable"), ..Self::new(code, error.message()) }
    }

    fn at(self, position: Position) -> Self {
        Self { position: Some(position), ..self }
    }

    /// A hint that the problem has already is the better one.
    fn or_hint(self, hint: Option<impl Into<Text>>) -> Self {
        Self { hint: self.hint.or(hint.map(Into::into)), ..self }
    }

    fn warning(self) -> Self {
        Self { is_warning: true, ..self }
    }
}

impl From<Problem> for Value {
    fn from(problem: Problem) -> Self {
        object! {
            "severity" => if problem.is_warning { "warning" } else { "error" },
            "code" => problem.code,
            "message" => problem.message,
            "hint" =>? problem.hint,
            "line" =>? problem.position.map(|it| it.line),
            "column" =>? problem.position.map(|it| it.column),
            "path" =>? problem.path,
            "variable" =>? problem.variable,
        }
    }
}
