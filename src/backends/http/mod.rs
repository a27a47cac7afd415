//! The HTTP client of `nativeFetch`: requests, the pool that they share, and their failures.

mod transfer;

use std::error::Error as StdError;
use std::io::ErrorKind;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, Method, Request, redirect};
use tokio::sync::OnceCell;
pub use transfer::Transfer;

use super::tls::{self, Certificates, Failure};
use crate::error::{Error, Result};
use crate::text::http_url;
use crate::value::{Text, Value};

/// Under the five seconds after which common servers close an idle connection, since a request
/// that crosses such a close is lost and may not be repeated.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Reads `{ url, method, headers, text or bytes }`. No error quotes any of it.
pub fn request(source: &Value) -> Result<Request> {
    let invalid = |what: &str| Error::of("TypeError", format!("Invalid {what}"));
    let [url, method, headers, text, bytes] =
        source.fields(["url", "method", "headers", "text", "bytes"])?;
    let url = http_url::parse(&url.to_js_string()?)?;
    if !http_url::is_anonymous(&url) {
        return Err(Error::of(
            "TypeError",
            "nativeFetch takes HTTP and HTTPS URLs without credentials",
        ));
    }
    let method = Method::from_bytes(method.to_js_string()?.as_bytes());
    let mut request = Request::new(method.map_err(|_| invalid("method"))?, url);
    for (name, value) in headers.entries()?.unwrap_or_default().iter() {
        let name = HeaderName::from_bytes(name.as_bytes()).map_err(|_| invalid("header name"))?;
        let value = HeaderValue::from_bytes(value.to_js_string()?.to_latin1().trim_ascii());
        request.headers_mut().append(name, value.map_err(|_| invalid("header value"))?);
    }
    // The client counts for itself: a wrong length would cut the body short, or hang the server.
    request.headers_mut().remove(reqwest::header::CONTENT_LENGTH);
    let text = text.as_text().map(|text| text.to_utf8().into_owned().into_bytes());
    *request.body_mut() = text.or_else(|| Some(bytes.as_text()?.to_latin1())).map(Into::into);
    Ok(request)
}

/// One pool for the process. Proxy variables and authorities are read when it is first used.
async fn client() -> Result<&'static Client, Failure> {
    static CLIENT: OnceCell<Client> = OnceCell::const_new();
    let build = async || {
        let mut tls = tls::client_config(Certificates::default()).await?;
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(redirect::Policy::none())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .user_agent(concat!("ditto/", env!("CARGO_PKG_VERSION")));
        Ok(builder.build()?)
    };
    CLIENT.get_or_try_init(|| Box::pin(build())).await
}

/// Why a transfer failed, as the `cause` of the error of `fetch`.
#[derive(Clone)]
struct Fault {
    code: &'static str,
    message: Text,
}

impl Fault {
    fn of(failure: Failure) -> Self {
        // The query of a URL may hold a key.
        let failure =
            failure.downcast::<reqwest::Error>().map_or_else(|it| it, |it| it.without_url().into());
        let chain = || std::iter::successors(Some::<&dyn StdError>(&*failure), |&it| it.source());
        let code = chain().find_map(|it| match it.downcast_ref::<std::io::Error>()?.kind() {
            ErrorKind::ConnectionRefused => Some("ECONNREFUSED"),
            ErrorKind::ConnectionReset => Some("ECONNRESET"),
            ErrorKind::TimedOut => Some("ETIMEDOUT"),
            _ => None,
        });
        let message = chain().map(ToString::to_string).collect::<Vec<_>>().join(": ");
        Self { code: code.unwrap_or("ERR_HTTP_REQUEST"), message: message.into() }
    }
}

impl From<Fault> for Error {
    fn from(Fault { code, message }: Fault) -> Self {
        Self::coded("Error", code, message)
    }
}
