//! Running one action, by the route in the caller's descriptor: nothing that a model sends can
//! change it.

use super::{Flow, Stop};
use crate::error::Error;
use crate::flows::{MCP, OBSERVE, TOOL};
use crate::value::{Text, Value, json};
use crate::workers::infer::failure::Failure;
use crate::workers::infer::input::Target;
use crate::workers::infer::reply::ActionRequest;
use crate::workers::interaction::feedback::{DEFAULT_RESULT_LIMIT, content_message, tool_message};
use crate::workers::interaction::observe::observe;

/// What stopped an action: a code and a message, or `undefined`.
struct Failed(Value);

impl Failed {
    fn new(code: &str, message: &str) -> Self {
        Self((&Failure::new(code, message)).into())
    }
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self((&Failure::of(&error)).into())
    }
}

impl Flow {
    /// Gives the message that tells the model what came of `request`.
    pub(super) async fn act(&mut self, request: &ActionRequest) -> Result<Value, Stop> {
        let message = self.dispatch(request).await;
        message.map_err(|Failed(error)| Stop { reason: "dependency_failed", error })
    }

    async fn dispatch(&mut self, request: &ActionRequest) -> Result<Value, Failed> {
        let call =
            |name: &Text| Value::from(&ActionRequest { name: name.clone(), ..request.clone() });
        let result = match &self.request.actions[&request.name].target {
            Target::Tool { name } => {
                self.step("action", TOOL, object! { "call" => call(name) }).await?
            }
            Target::Mcp { server, name } => {
                let input =
                    object! { "operation" => "invoke", "server" => server, "call" => call(name) };
                self.step("action", MCP, input).await?.get("result")?
            }
            Target::Node(node) => {
                let output = self.step("action", node, request.arguments.clone()).await?;
                let (id, name, content) =
                    (&request.id, &request.name, node_feedback(node, output)?);
                return Ok(content_message(id, name, &content, false, DEFAULT_RESULT_LIMIT)?);
            }
        };
        if result.get("callId")?.as_text().as_ref() != Some(&request.id) {
            return Err(Failed::new("DEPENDENCY_FAILED", "Action result callId mismatch"));
        }
        let input = object! { "result" => &result };
        let observation = self.step("observation", OBSERVE, input).await?;
        let [status, message, error] = observation.fields(["status", "message", "error"])?;
        self.observations.push(observation);
        // The model can learn from a failure, but not from an outcome that nobody knows.
        if matches!(status.as_text().as_deref(), Some("cancelled" | "timeout" | "unknown")) {
            return Err(Failed(error));
        }
        let (id, name, content) = (&request.id, &request.name, message.get("content")?);
        // A host's own OBSERVE may have taken out what a model must not see.
        let usual = observe(&result).and_then(|it| it.get("message")?.get("content"));
        Ok(if usual.is_ok_and(|it| it.deep_equals(&content) == Ok(true)) {
            tool_message(id, name, &result, DEFAULT_RESULT_LIMIT)?
        } else {
            content_message(id, name, &content, status == "failed".into(), DEFAULT_RESULT_LIMIT)?
        })
    }
}

fn node_feedback(node: &str, value: Value) -> Result<Value, Failed> {
    let [status, output] = value.fields(["status", "output"])?;
    match (status.as_text().as_deref(), node) {
        (Some("failed" | "cancelled" | "timeout"), _) => {
            Err(Failed::new("DEPENDENCY_FAILED", "Action Node returned an unsuccessful result"))
        }
        (Some("rejected"), "INTERACTION.OUTPUT") => {
            Err(Failed::new("OUTPUT_REJECTED", "Output delivery was rejected"))
        }
        (Some("unknown"), "INTERACTION.OUTPUT") => {
            Err(Failed::new("OUTPUT_UNKNOWN", "Output delivery status is unknown"))
        }
        (Some("success"), _) => json_text(&output),
        _ => json_text(&value),
    }
}

fn json_text(value: &Value) -> Result<Value, Failed> {
    Ok(json::stringify_unread(value)?.defined().cloned().unwrap_or("null".into()))
}
