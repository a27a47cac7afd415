//! What the host's `fetch` takes as the value of a header.

/// `fetch` quotes a value that it refuses, so test a secret with this first.
pub fn can_carry(value: &str) -> bool {
    let is_allowed = |character| !matches!(character, '\0' | '\r' | '\n' | '\u{100}'..);
    value.trim_matches([' ', '\t', '\r', '\n']).chars().all(is_allowed)
}
