//! Running one action, by the route in the caller's descriptor: nothing that a model sends can
//! change it.

use super::{Flow, Stop};
use crate::error::Error;
use crate::flows::{MCP, OBSERVE, TOOL};
use crate::value::{Text, Value, json};
use crate::workers::infer::content::Media;
use crate::workers::infer::failure::Failure;
use crate::workers::infer::input::Target;
use crate::workers::infer::reply::ActionRequest;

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
        let content = self.dispatch(request).await;
        Ok(object! {
            "role" => "tool",
            "content" => content.map_err(|Failed(error)| Stop { reason: "dependency_failed", error })?,
            "metadata" => object! { "actionRequestId" => &request.id, "name" => &request.name },
        })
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
                return node_feedback(
                    node,
                    self.step("action", node, request.arguments.clone()).await?,
                );
            }
        };
        if result.get("callId")?.as_text().as_ref() != Some(&request.id) {
            return Err(Failed::new("DEPENDENCY_FAILED", "Action result callId mismatch"));
        }
        let observation = self.step("observation", OBSERVE, object! { "result" => result }).await?;
        let [status, message, error] = observation.fields(["status", "message", "error"])?;
        self.observations.push(observation);
        // The model can learn from a failure, but not from an outcome that nobody knows.
        if matches!(status.as_text().as_deref(), Some("cancelled" | "timeout" | "unknown")) {
            return Err(Failed(error));
        }
        let content = message.get("content")?;
        if content.is_string() || has_media(&content)? { Ok(content) } else { json_text(&content) }
    }
}

/// As JSON, an image would reach the model as a long text that it cannot see.
fn has_media(content: &Value) -> Result<bool, Error> {
    for part in content.items()?.unwrap_or_default().iter() {
        if Media::read(part)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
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
