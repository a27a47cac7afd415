//! Finding the JSON in a reply that wraps it in thoughts, a code fence or a sentence.
//!
//! Nothing is repaired, and where two different values could be meant, neither is taken.

use crate::value::{Text, Value, json};

const FENCE: &str = "```";

pub fn find(reply: &str) -> Option<Value> {
    if let Ok(whole) = json::parse(unfenced(reply)) {
        return Some(whole);
    }
    let answer = after_thoughts(reply)?;
    json::parse(unfenced(answer)).ok().or_else(|| only_value(answer))
}

fn unfenced(text: &str) -> &str {
    let mut text = text.trim_matches(Text::is_space);
    if let Some(rest) = text.strip_prefix(FENCE) {
        text = match rest.split_at_checked("json".len()) {
            Some((tag, body)) if tag.eq_ignore_ascii_case("json") => body,
            _ => rest,
        };
    }
    text.strip_suffix(FENCE).unwrap_or(text)
}

/// Some chat templates write the opening tag themselves. Thoughts that never end have no answer.
fn after_thoughts(reply: &str) -> Option<&str> {
    let tags = [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")];
    let answer = tags.iter().find_map(|(_, closing)| Some(reply.split_once(closing)?.1));
    let answer = answer.unwrap_or(reply);
    let is_thinking = tags.iter().any(|(opening, _)| answer.trim_start().starts_with(opening));
    (!is_thinking).then_some(answer)
}

/// The one object or array that stands in `text`. One that is malformed spoils the search, or a
/// part of it, or an example beside it, would pass for the answer.
fn only_value(text: &str) -> Option<Value> {
    let (mut found, mut from) = (None, 0);
    while let Some(offset) = text[from..].find(['{', '[']) {
        let start = from + offset;
        from = start + 1;
        if begins_value(&text[..start], &text[start..]) {
            from = start + bracketed_length(&text[start..])?;
            let value = json::parse(&text[start..from]).ok()?;
            if *found.get_or_insert_with(|| value.clone()) != value {
                return None;
            }
        }
    }
    found
}

/// Tells JSON from the brackets of prose, such as a `{placeholder}` or a citation `[1]`.
fn begins_value(before: &str, rest: &str) -> bool {
    let inside = rest[1..].trim_start();
    if rest.starts_with('{') {
        let after_word = inside.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
        return inside.starts_with(['"', '\'', '}']) || after_word.starts_with(':');
    }
    let before = before.trim_end_matches([' ', '\t']);
    let stands_apart =
        before.is_empty() || before.ends_with(['\n', ':', '`']) || before.ends_with("```json");
    let begins_scalar = inside.starts_with(|it: char| it.is_ascii_digit() || "-]".contains(it))
        || ["true", "false", "null"].iter().any(|word| inside.starts_with(word));
    inside.starts_with(['{', '[', '"']) || (stands_apart && begins_scalar)
}

/// Up to and including the bracket that closes the one at the start.
fn bracketed_length(text: &str) -> Option<usize> {
    let (mut depth, mut is_in_string) = (0usize, false);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'{' | b'[', false) => depth += 1,
            (b'}' | b']', false) if depth == 1 => return Some(at + 1),
            (b'}' | b']', false) => depth -= 1,
            _ => {}
        }
    }
    None
}
