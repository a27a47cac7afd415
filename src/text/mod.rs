//! Rules about text that several areas share. Nothing here knows a Node or a Worker.

pub mod folding;
pub mod http_header;
pub mod http_url;
pub mod known_secrets;
pub mod positions;
pub mod secret;
pub mod spelling;
pub mod words;

/// As much of the start of `text` as fits in `max_bytes`.
pub fn start_within(text: &str, max_bytes: usize) -> &str {
    let end = (0..=max_bytes.min(text.len())).rfind(|&at| text.is_char_boundary(at));
    &text[..end.unwrap_or_default()]
}

/// The first `count` characters of `text`, or all if it has fewer.
pub fn first_characters(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}
