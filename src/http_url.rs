//! URLs as Node's `URL` parses them, and the two tests that we put them to.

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
