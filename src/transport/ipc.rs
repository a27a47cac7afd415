//! The packets of the IPC transport, and what each way of ending a call means.
//!
//! The channel is the host's and carries its messages too, so whatever is not ours is ignored.

use super::wire::is_name;
use super::{Failure, INVOCATION_FAILED, report, timeout_ms};
use crate::error::{Error, Result, ensure};
use crate::value::Value;

const PROTOCOL: &str = "ditto:invoke:1";

/// Checks the options of `createIpcTransport`, and gives the timeout.
pub fn check_client(options: &Value) -> Result<u64> {
    let [id, channel, timeout] = options.fields(["id", "channel", "timeoutMs"])?;
    ensure(is_name(&id) && can_send(&channel)?, "IPC requires an ID and a connected channel")?;
    timeout_ms(&timeout).ok_or_else(|| Error::new("IPC timeoutMs must be between 1 and 2147483647"))
}

pub fn check_server(channel: &Value) -> Result<()> {
    ensure(can_send(channel)?, "IPC channel is not connected")
}

fn can_send(channel: &Value) -> Result<bool> {
    Ok(channel.get("send")?.is_function())
}

/// The id of `message` if it is a packet of `kind`.
pub fn packet_id(message: &Value, kind: &Value) -> Result<Option<Value>> {
    let [protocol, found_kind, id] = message.fields(["protocol", "kind", "id"])?;
    Ok((protocol == PROTOCOL.into() && found_kind == *kind && is_name(&id)).then_some(id))
}

pub fn request(id: &Value, envelope: &Value) -> Value {
    packet("request", id, "envelope", envelope)
}

/// The response to a request that could not be served.
pub fn refusal(id: &Value) -> Value {
    packet("response", id, "error", &INVOCATION_FAILED.into())
}

fn packet(kind: &str, id: &Value, key: &str, content: &Value) -> Value {
    object! { "protocol" => PROTOCOL, "kind" => kind, "id" => id, key => content }
}

/// Runs a request packet, and gives the response to send.
pub async fn answer(runtime: &Value, request: &Value, on_error: &Value) -> Result<Value> {
    let [id, envelope] = request.fields(["id", "envelope"])?;
    if !envelope.get("id")?.is(&id) {
        return Ok(refusal(&id));
    }
    match runtime.call_method_async("receive", std::slice::from_ref(&envelope)).await {
        Ok(result) => Ok(packet("response", &id, "result", &result)),
        Err(error) => {
            report(on_error, error, &envelope);
            Ok(refusal(&id))
        }
    }
}

/// The result of a call, or its error. `ending` is an `Ending` of `js/runtime/transports/ipc.ts`.
pub fn conclude(envelope: &Value, ending: &Value) -> Result<Value> {
    const CLOSED: &str = "IPC transport is closed";
    let [how, detail] = ending.fields(["how", "detail"])?;
    let failure = match how.as_text().as_deref() {
        Some("answered") => return read_response(&detail, envelope),
        Some("unavailable") => Failure::not_sent(closing_code(&detail)?, CLOSED),
        Some("closed") => Failure::outcome_unknown(closing_code(&detail)?, CLOSED),
        Some("duplicate") => Failure::not_sent("INVALID_REQUEST", "Duplicate IPC invocation ID"),
        Some("tooLarge") => Failure::not_sent("INVALID_REQUEST", "Worker request is too large")
            .caused_by(Error::Thrown(detail)),
        Some("timedOut") => Failure::outcome_unknown("TIMEOUT", "IPC invocation timed out"),
        _ => Failure::outcome_unknown("COMMUNICATION_ERROR", "IPC send failed")
            .caused_by(Error::Thrown(detail)),
    };
    Err(failure.of(envelope))
}

fn read_response(response: &Value, envelope: &Value) -> Result<Value> {
    let [id, error, result] = response.fields(["id", "error", "result"])?;
    if error.is_truthy() {
        return Err(Failure::outcome_unknown("REMOTE_ERROR", &error.to_js_string()?).of(envelope));
    }
    let [invocation_id, payload] = result.fields(["invocationId", "payload"])?;
    if !payload.is_truthy() || !invocation_id.is(&id) {
        return Err(Failure::outcome_unknown("INVALID_RESPONSE", "Invalid IPC result").of(envelope));
    }
    Ok(result)
}

fn closing_code(peer: &Value) -> Result<&'static str> {
    let [channel, saw_exit] = peer.fields(["channel", "sawExit"])?;
    // Only a `ChildProcess` has `signalCode`. The `exitCode` of `process` is our own.
    let has_exited = saw_exit.is_truthy()
        || (channel.has("signalCode")?
            && !channel.fields(["signalCode", "exitCode"])?.iter().all(Value::is_nullish));
    Ok(if has_exited { "WORKER_EXITED" } else { "CHANNEL_CLOSED" })
}
