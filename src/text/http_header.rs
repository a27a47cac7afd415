//! What the host's `fetch` takes as a header.

/// `fetch` quotes a value that it refuses, so test a secret with this first.
pub fn can_carry(value: &str) -> bool {
    let is_allowed = |character| !matches!(character, '\0' | '\r' | '\n' | '\u{100}'..);
    value.trim_matches([' ', '\t', '\r', '\n']).chars().all(is_allowed)
}

/// A token, as RFC 9110 defines it.
pub fn is_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !name.is_empty() && name.bytes().all(is_allowed)
}
