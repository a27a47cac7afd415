//! The HTTP and IPC transports.

use crate::transport::http_client::{self, Call};
use crate::transport::http_server::{self, Visit};
use crate::transport::ipc;
use crate::value::{Function, Signal};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "httpClientSettings" => Function::new(|[options]| http_client::settings(&options)),
        "httpInvoke" => {
            Function::task(|[settings, envelope, signal, exchange, bodies]| async move {
                Call { envelope, caller: Signal(signal), exchange, bodies }.invoke(&settings).await
            })
        }
        "httpServerSettings" => Function::new(|[options]| http_server::settings(&options)),
        "httpRespond" => Function::task(|[settings, runtime, request, bodies]| async move {
            Ok(Visit { runtime, request, bodies }.respond(&settings).await)
        }),
        "ipcCheckClient" => Function::new(|[options]| ipc::check_client(&options)),
        "ipcCheckServer" => Function::new(|[channel]| ipc::check_server(&channel)),
        "ipcPacketId" => Function::new(|[message, kind]| ipc::packet_id(&message, &kind)),
        "ipcRequest" => Function::new(|[id, envelope]| Ok(ipc::request(&id, &envelope))),
        "ipcRefusal" => Function::new(|[id]| Ok(ipc::refusal(&id))),
        "ipcAnswer" => Function::task(|[runtime, request, on_error]| async move {
            ipc::answer(&runtime, &request, &on_error).await
        }),
        "ipcConclude" => Function::new(|[envelope, ending]| ipc::conclude(&envelope, &ending)),
        _ => return None,
    })
}
