//! The client of `connectRedis`: its options, its two commands and its errors.

mod link;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use link::{Fault, Link, Settings};
use redis::{Cmd, ConnectionAddr, IntoConnectionInfo};
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use super::Io;
use super::tls::{self, Certificates};
use crate::error::{Error, Result};
use crate::telemetry::log;
use crate::value::{Text, Value};

const DEFAULT_TIMEOUT_MS: i64 = 5000;

/// Each command holds a read lock, so that `close` waits for those that came before it.
type Shared = Arc<RwLock<Option<Link>>>;

pub struct Redis {
    io: Io,
    link: Shared,
    /// The address and certificates, until `connect` uses them.
    unopened: RefCell<Option<(Settings, Option<Certificates>)>>,
    is_closed: Cell<bool>,
}

impl Redis {
    pub fn new(url: &Value, options: &Value) -> Result<Self> {
        let io = Io::of(options)?;
        let unopened = RefCell::new(Some(read_options(url, options)?));
        Ok(Self { io, link: Shared::default(), unopened, is_closed: false.into() })
    }

    /// Succeeds once the server has answered a command, so a missing password shows here.
    pub async fn connect(&self) -> Result<()> {
        let Some((settings, certificates)) = self.unopened.take() else { return Ok(()) };
        let shared = self.link.clone();
        let work = async move {
            let config = match certificates {
                Some(certificates) => Some(tls::client_config(certificates).await),
                None => None,
            };
            let config = config.transpose().map_err(|it| Fault::NotSent(it.to_string()))?;
            let link = Link::new(settings, config.map(|config| Arc::new(config).into()));
            link.send(&redis::cmd("PING")).await?;
            *shared.write().await = Some(link);
            Ok(())
        };
        let connected = async { self.io.run(work).await?.map_err(|it| failure(it, false)) };
        log::backend_call("redis", "connect", connected).await
    }

    pub async fn get(&self, key: &Value) -> Result<Value> {
        let mut command = redis::cmd("GET");
        command.arg(&*string(key, "key")?.to_utf8());
        log::backend_call("redis", "GET", self.send(command, false)).await
    }

    pub async fn eval(&self, script: &Value, operands: &Value) -> Result<Value> {
        let [keys, arguments] = operands.fields(["keys", "arguments"])?;
        let (keys, arguments) = (strings(&keys, "keys")?, strings(&arguments, "arguments")?);
        let mut command = redis::cmd("EVAL");
        command.arg(&*string(script, "script")?.to_utf8()).arg(keys.len());
        for operand in keys.iter().chain(&arguments) {
            command.arg(&*operand.to_utf8());
        }
        log::backend_call("redis", "EVAL", self.send(command, true)).await
    }

    pub async fn close(&self) -> Result<()> {
        self.is_closed.set(true);
        let shared = self.link.clone();
        self.io.run(async move { *shared.write().await = None }).await
    }

    async fn send(&self, command: Cmd, may_write: bool) -> Result<Value> {
        let open = self.link.clone().try_read_owned().ok().filter(|_| !self.is_closed.get());
        let link = open.and_then(|it| OwnedRwLockReadGuard::try_map(it, Option::as_ref).ok());
        let link =
            link.ok_or_else(|| coded("REDIS_CLOSED", "The Redis client is closed".into()))?;
        let reply = self.io.run(async move { link.send(&command).await }).await?;
        reply.map(to_value).map_err(|fault| failure(fault, may_write))
    }
}

fn read_options(url: &Value, options: &Value) -> Result<(Settings, Option<Certificates>)> {
    // The URL may hold a password, so no error quotes it.
    let invalid = || Error::of("TypeError", "url must be a redis:// or rediss:// URL");
    let info = string(url, "url")?.to_utf8().as_ref().into_connection_info().or(Err(invalid()))?;
    let [connect, command, tls] =
        options.fields(["connectTimeoutMs", "commandTimeoutMs", "tls"])?;
    let (host, port, certificates) = match info.addr().clone() {
        ConnectionAddr::TcpTls { host, port, insecure: false, .. } => {
            (host, port, Some(read_certificates(&tls)?))
        }
        ConnectionAddr::Tcp(host, port) if tls.is_undefined() => (host, port, None),
        ConnectionAddr::Tcp(..) => return Err(Error::of("TypeError", "tls needs a rediss:// URL")),
        _ => return Err(invalid()),
    };
    let mut login = info.redis_settings().clone().set_protocol(redis::ProtocolVersion::RESP2);
    // Without a password the library skips the login, and commands would run as the default user.
    if login.username().is_some() && login.password().is_none() {
        login = login.set_password("");
    }
    let settings = Settings {
        host,
        port,
        login,
        connect_timeout: duration(&connect, "connectTimeoutMs")?,
        command_timeout: duration(&command, "commandTimeoutMs")?,
    };
    Ok((settings, certificates))
}

fn read_certificates(tls: &Value) -> Result<Certificates> {
    let [ca, cert, key] = tls.fields(["ca", "cert", "key"])?;
    let pem = |value: &Value, name| string(value, name).map(|text| text.to_string());
    let has_identity = cert.is_defined() || key.is_defined();
    let identity = || Ok::<_, Error>((pem(&cert, "tls.cert")?, pem(&key, "tls.key")?));
    Ok(Certificates {
        authorities: ca.defined().map(|ca| pem(ca, "tls.ca")).transpose()?,
        identity: has_identity.then(identity).transpose()?,
    })
}

fn duration(option: &Value, name: &str) -> Result<Duration> {
    let invalid = || Error::of("RangeError", format!("{name} must be a positive 32-bit integer"));
    let milliseconds = option.limit_or(DEFAULT_TIMEOUT_MS, i32::MAX.into()).ok_or_else(invalid)?;
    Ok(Duration::from_millis(milliseconds.unsigned_abs()))
}

fn string(value: &Value, name: &str) -> Result<Text> {
    value.as_text().ok_or_else(|| Error::of("TypeError", format!("{name} must be a string")))
}

fn strings(list: &Value, name: &str) -> Result<Vec<Text>> {
    let Some(list) = list.defined() else { return Ok(Vec::new()) };
    let texts = list.items()?.and_then(|items| items.iter().map(Value::as_text).collect());
    texts.ok_or_else(|| Error::of("TypeError", format!("{name} must be an array of strings")))
}

/// RESP2 has no other replies than these, and errors.
fn to_value(reply: redis::Value) -> Value {
    match reply {
        redis::Value::Int(number) => number.into(),
        redis::Value::BulkString(bytes) => Text::from_utf8(&String::from_utf8_lossy(&bytes)).into(),
        redis::Value::SimpleString(text) => Text::from_utf8(&text).into(),
        redis::Value::Okay => "OK".into(),
        redis::Value::Array(items) => items.into_iter().map(to_value).collect(),
        _ => Value::Null,
    }
}

fn failure(fault: Fault, may_write: bool) -> Error {
    match fault {
        Fault::Unanswered(why) if may_write => coded(
            "REDIS_OUTCOME_UNKNOWN",
            format!("Redis may or may not have run the command: {why}"),
        ),
        Fault::NotSent(why) | Fault::Unanswered(why) => {
            coded("REDIS_UNAVAILABLE", format!("Redis is unavailable: {why}"))
        }
        Fault::Rejected(why) => coded("REDIS_REJECTED", format!("Redis refused: {why}")),
    }
}

fn coded(code: &str, message: String) -> Error {
    Error::coded("RedisError", code, message)
}
