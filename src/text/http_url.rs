//! URLs as Node's `URL` parses them, and what we ask of them.

use url::Url;

use crate::error::{Error, Result};
use crate::value::Text;

/// Fails as `new URL` does, but without quoting the text, which may hold a secret.
pub fn parse(text: &Text) -> Result<Url> {
    let invalid = |_| Error::coded("TypeError", "ERR_INVALID_URL", "Invalid URL");
    Url::parse(&text.to_utf8()).map_err(invalid)
}

/// HTTP or HTTPS, without credentials.
pub fn is_anonymous(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
}

/// Anonymous, and with nothing after the path.
pub fn is_base(url: &Url) -> bool {
    is_anonymous(url) && url.query().is_none() && url.fragment().is_none()
}

/// The text to which a path is appended: the URL less one trailing slash.
pub fn prefix(url: &Url) -> &str {
    url.as_str().strip_suffix('/').unwrap_or(url.as_str())
}
