//! The HTTP and IPC transports.

use crate::error::Result;
use crate::transport::http_client::{self, Call};
use crate::transport::http_server::{self, IncomingRequest};
use crate::transport::ipc;
use crate::value::{Signal, Value};

exports![
    http_client_settings,
    http_invoke,
    http_server_settings,
    http_respond,
    ipc_check_client,
    ipc_check_server,
    ipc_packet_id,
    ipc_request,
    ipc_refusal,
    ipc_answer,
    ipc_conclude
];

fn http_client_settings(options: Value) -> Result<Value> {
    http_client::settings(&options)
}

async fn http_invoke(
    settings: Value,
    envelope: Value,
    caller: Signal,
    exchange: Value,
    bodies: Value,
) -> Result<Value> {
    Call { envelope, caller, exchange, bodies }.invoke(&settings).await
}

fn http_server_settings(options: Value) -> Result<Value> {
    http_server::settings(&options)
}

async fn http_respond(
    settings: Value,
    runtime: Value,
    request: Value,
    bodies: Value,
) -> Result<Value> {
    Ok(IncomingRequest { runtime, request, bodies }.respond(&settings).await)
}

fn ipc_check_client(options: Value) -> Result<u64> {
    ipc::check_client(&options)
}

fn ipc_check_server(channel: Value) -> Result<()> {
    ipc::check_server(&channel)
}

fn ipc_packet_id(message: Value, kind: Value) -> Result<Option<Value>> {
    ipc::packet_id(&message, &kind)
}

fn ipc_request(id: Value, envelope: Value) -> Result<Value> {
    Ok(ipc::request(&id, &envelope))
}

fn ipc_refusal(id: Value) -> Result<Value> {
    Ok(ipc::refusal(&id))
}

async fn ipc_answer(runtime: Value, request: Value, on_error: Value) -> Result<Value> {
    ipc::answer(&runtime, &request, &on_error).await
}

fn ipc_conclude(envelope: Value, ending: Value) -> Result<Value> {
    ipc::conclude(&envelope, &ending)
}
