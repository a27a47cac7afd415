//! One connection to Redis, shared by all commands and made again when it has been lost.
//!
//! A command is sent at most once. We own the socket, rather than leave it to the library's
//! manager, to know that a connection has ended before sending anything more on it.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, RedisConnectionInfo, RedisError};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::backends::tls::Failure;

pub struct Settings {
    pub host: String,
    pub port: u16,
    pub login: RedisConnectionInfo,
    pub connect_timeout: Duration,
    pub command_timeout: Duration,
}

/// How far a command that failed has come, and why it failed.
pub enum Fault {
    NotSent(String),
    Unanswered(String),
    Rejected(String),
}

pub struct Link {
    settings: Settings,
    tls: Option<TlsConnector>,
    /// Locked while connecting, so that waiting commands share one new connection.
    current: Mutex<Option<Connection>>,
}

struct Connection {
    commands: MultiplexedConnection,
    /// The task that owns the socket.
    driver: AbortHandle,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Link {
    pub fn new(settings: Settings, tls: Option<TlsConnector>) -> Self {
        Self { settings, tls, current: Mutex::default() }
    }

    pub async fn send(&self, command: &Cmd) -> Result<redis::Value, Fault> {
        let Settings { connect_timeout, command_timeout, .. } = self.settings;
        let (mut commands, driver) = (timeout(connect_timeout, self.connection()).await)
            .unwrap_or_else(|_| Err(format!("no connection within {connect_timeout:?}").into()))
            .map_err(|failure| match failure.downcast::<RedisError>() {
                Ok(error) if !error.is_io_error() => Fault::Rejected(without_arguments(&error)),
                Ok(error) => Fault::NotSent(error.to_string()),
                Err(failure) => Fault::NotSent(failure.to_string()),
            })?;
        let problem = match timeout(command_timeout, commands.send_packed_command(command)).await {
            Ok(Ok(reply)) => {
                return reply.extract_error().map_err(|error| {
                    // After a failover, the address may lead to the new primary.
                    if error.code() == Some("READONLY") {
                        driver.abort();
                    }
                    Fault::Rejected(without_arguments(&error))
                });
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no reply within {command_timeout:?}"),
        };
        // A peer that vanished leaves a socket that looks open.
        driver.abort();
        self.current.lock().await.take_if(|it| it.driver.id() == driver.id());
        Err(Fault::Unanswered(problem))
    }

    async fn connection(&self) -> Result<(MultiplexedConnection, AbortHandle), Failure> {
        let mut current = self.current.lock().await;
        let connection = match current.take().filter(|it| !it.driver.is_finished()) {
            Some(open) => current.insert(open),
            // Boxed, or each command would carry the many kilobytes of a TLS handshake.
            None => current.insert(Box::pin(self.connect()).await?),
        };
        Ok((connection.commands.clone(), connection.driver.clone()))
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let Settings { host, port, .. } = &self.settings;
        let socket = TcpStream::connect((host.as_str(), *port)).await?;
        socket.set_nodelay(true)?;
        match &self.tls {
            Some(tls) => {
                self.log_in(tls.connect(ServerName::try_from(host.clone())?, socket).await?).await
            }
            None => self.log_in(socket).await,
        }
    }

    async fn log_in(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> Result<Connection, Failure> {
        let config = AsyncConnectionConfig::new().set_response_timeout(None);
        let (commands, driver) =
            MultiplexedConnection::new_with_config(&self.settings.login, stream, config).await?;
        Ok(Connection { commands, driver: tokio::spawn(driver).abort_handle() })
    }
}

/// Redis quotes the arguments of a command that it does not know.
fn without_arguments(error: &RedisError) -> String {
    let message = match (error.code(), error.detail()) {
        (Some(code), Some(detail)) => format!("{code} {detail}"),
        _ => error.to_string(),
    };
    message.split(", with args").next().unwrap_or_default().to_owned()
}
