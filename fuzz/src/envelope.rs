//! What the other end of a transport may send: as an HTTP body, an IPC request and an IPC response.

use futures_util::FutureExt;

use crate::error::Result;
use crate::runtime::payload;
use crate::transport::http_server::{self, IncomingRequest};
use crate::transport::ipc;
use crate::value::{Function, Value, json};

pub fn check(packet: &Value) {
    let text = json::stringify(packet).unwrap().unwrap();
    assert_eq!(json::stringify(&json::parse(&text).unwrap()).unwrap(), Some(text));

    let envelope = packet.get("envelope").unwrap();
    let status = post(&envelope).unwrap().get("status").unwrap();
    assert!([200, 400, 500].map(Value::from).contains(&status), "{status:?}");

    drop(ipc::packet_id(packet, &"request".into()));
    let response = ipc::answer(&runtime(), packet, &Value::Undefined).now_or_never().unwrap();
    for detail in [packet, &response.expect("every request is answered")] {
        drop(ipc::conclude(&envelope, &object! { "how" => "answered", "detail" => detail }));
    }
}

/// Gives each payload back.
fn runtime() -> Value {
    let receive = Function::task(|[envelope]| async move {
        let [id, payload] = envelope.fields(["id", "payload"])?;
        let value = payload::decode(&payload, &Value::Undefined).await?;
        let payload = payload::encode(value, &Value::Undefined, 0.0).await?;
        Ok(object! { "invocationId" => id, "payload" => payload })
    });
    object! { "receive" => receive }
}

fn post(envelope: &Value) -> Result<Value> {
    let envelope = envelope.clone();
    let headers = object! { "authorization" => "Bearer t", "x-ditto-protocol" => "1" };
    let incoming = IncomingRequest {
        runtime: runtime(),
        request: object! { "method" => "POST", "url" => "/ditto/invoke", "headers" => headers },
        bodies: object! {
            "receive" => Function::new(|[]| Ok("")),
            "parse" => Function::new(move |[]| Ok(envelope.clone())),
            "stringify" => Function::new(|[value]| json::stringify(&value)),
            "byteLength" => Function::new(|[text]| text.string_length()),
        },
    };
    Ok(incoming
        .respond(&http_server::settings(&object! { "token" => "t" })?)
        .now_or_never()
        .unwrap())
}
