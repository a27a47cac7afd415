//! JSON as people write it: where its members are, or which slip keeps it from being read.

use foldhash::HashSet;

use super::{FENCE_HINT, MAX_PROBLEMS, Problem};
use crate::text::positions::{Cursor, Member, Outline};
use crate::value::json::{self, SyntaxError};
use crate::value::{MAX_DEPTH, MAX_VALUES, Text, Value};

pub fn read(text: &str) -> Result<(Value, Outline), Box<Problem>> {
    let refuse = |error| Box::new(syntax_problem(text, error));
    let value = json::parse(text).map_err(refuse)?;
    let (mut outline, mut cursor) = (Outline::default(), Cursor::new(text));
    json::walk(text, &mut |depth, key, offsets| {
        let [key_at, value_at] = offsets.map(|offset| cursor.advance_to(offset));
        outline.0.push(Member { depth, key, key_at, value_at });
    })
    .map_err(refuse)?;
    Ok((value, outline))
}

/// All that keeps `text` from being read as it is written. It may be large, and needs no outline.
pub fn problems(text: &str) -> Vec<Problem> {
    match json::parse(text) {
        Ok(_) => silent_changes(text),
        Err(error) => vec![syntax_problem(text, error)],
    }
}

/// What `JSON.parse` would change without a word in valid JSON: it drops all but the last of a
/// repeated key, and rounds a number that it cannot hold.
pub fn silent_changes(text: &str) -> Vec<Problem> {
    let (mut problems, mut cursor) = (Vec::new(), Cursor::new(text));
    let start = text.len() - text.trim_start().len();
    problems.extend(inexact(&text[start..], &[]).map(|it| it.at(cursor.advance_to(start))));
    let (mut path, mut keys) = (Vec::new(), Vec::<HashSet<Text>>::new());
    let _valid = json::walk(text, &mut |depth, key, [key_offset, offset]| {
        if problems.len() >= MAX_PROBLEMS {
            return;
        }
        keys.resize_with(depth + 1, HashSet::default);
        let is_element = key_offset == offset;
        if !is_element && !keys[depth].insert(key.clone()) {
            let problem = Problem::new("DUPLICATE_KEY", format!("duplicate key {key}"))
                .or_hint(Some("only the last of them would count: remove or rename one"));
            problems.push(problem.at(cursor.advance_to(key_offset)));
        }
        path.truncate(depth);
        path.push(key);
        problems.extend(inexact(&text[offset..], &path).map(|it| it.at(cursor.advance_to(offset))));
    });
    problems
}

/// The problem of the number that `rest` starts with, if it has one. A fraction is rounded in every
/// language, and whoever writes an exponent expects that too.
fn inexact(rest: &str, path: &[Text]) -> Option<Problem> {
    let length = rest.find(|it: char| !it.is_ascii_digit() && !"+-.eE".contains(it));
    let number = &rest[..length.unwrap_or(rest.len())];
    let whole = number.trim_start_matches('-').split('.').next()?;
    let fault = if number.contains(['e', 'E']) {
        number.parse().is_ok_and(f64::is_infinite).then_some("is too large a number")?
    } else {
        let is_exact = whole.is_empty() || whole.parse().is_ok_and(|it: u64| it <= 1 << 53);
        (!is_exact).then_some("is an integer past 2^53, and would lose digits")?
    };
    let name = if path.is_empty() { "the value".to_owned() } else { path.join(".") };
    let problem = Problem::new("INEXACT_NUMBER", format!("{name} {fault}"));
    Some(problem.or_hint(Some("write it as a string, in double quotes")))
}

fn syntax_problem(text: &str, SyntaxError { offset, is_too_large }: SyntaxError) -> Problem {
    let (before, rest) = text.split_at(offset);
    let written = before.trim_end();
    let is_trailing_comma = written.ends_with(',') && rest.starts_with(['}', ']']);
    let (offset, message, hint) = match rest.chars().next() {
        _ if is_trailing_comma => (written.len() - 1, "trailing comma".into(), "remove it"),
        None if written.is_empty() => (0, "there is no JSON here".into(), "the text is empty"),
        None => {
            (written.len(), "the JSON ends too early".into(), "a closing \", } or ] is missing")
        }
        Some(_) if nesting(before) > MAX_DEPTH => {
            (offset, format!("the JSON nests deeper than {MAX_DEPTH} levels"), "flatten it")
        }
        Some(_) if is_too_large => {
            (offset, format!("the JSON has more than {MAX_VALUES} values"), "split it up")
        }
        Some(found) => {
            (offset, format!("unexpected {} in JSON", shown(found)), likely_slip(before, found))
        }
    };
    Problem::new("INVALID_JSON", message)
        .or_hint(Some(hint))
        .at(Cursor::new(text).advance_to(offset))
}

fn shown(character: char) -> String {
    match character {
        '\n' | '\r' => "line break".into(),
        '"' => "string".into(),
        _ if character.is_ascii_graphic() => format!("\"{character}\""),
        _ => format!("character U+{:04X}", u32::from(character)),
    }
}

/// For each character of the start of some JSON, whether a string is open after it.
fn quoting(text: &str) -> impl Iterator<Item = (char, bool)> {
    text.chars().scan((false, false), |(is_open, is_escaped), character| {
        *is_open ^= character == '"' && !*is_escaped;
        *is_escaped = character == '\\' && !*is_escaped;
        Some((character, *is_open))
    })
}

fn nesting(text: &str) -> usize {
    quoting(text).fold(0, |depth: usize, step| match step {
        ('{' | '[', false) => depth + 1,
        ('}' | ']', false) => depth.saturating_sub(1),
        _ => depth,
    })
}

fn likely_slip(before: &str, found: char) -> &'static str {
    let is_in_string = quoting(before).last().is_some_and(|(_, is_open)| is_open);
    let follows_value = !before.trim_end().ends_with(['{', '[', ',', ':']);
    match found {
        '\0' => "save the file as UTF-8",
        _ if is_in_string && found.is_control() => "close the string, or write \\n or \\t in it",
        _ if is_in_string => "write a backslash as \\\\",
        '`' => FENCE_HINT,
        '/' | '#' => "JSON has no comments",
        '\'' | '‘' | '’' | '“' | '”' => "put strings in straight double quotes",
        _ if found.is_whitespace() || found.is_control() || found == '\u{FEFF}' => {
            "remove this invisible character"
        }
        _ if !before.trim().is_empty() && nesting(before) == 0 => {
            "only one JSON value may be given"
        }
        _ if !before.trim().is_empty() && follows_value => "a comma, colon or bracket is missing",
        _ if found.is_alphabetic() => {
            "put keys and text in double quotes; the only bare words are true, false and null"
        }
        _ => "a key or a value is missing",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 4000, ..Config::default() })]

        #[test]
        fn any_text_has_an_outline_or_a_place_within_it(text in r#"[\[\]{}:,"\\ua1é😀 \r\n]{0,16}"#) {
            if let Err(problem) = read(&text) {
                let end = Cursor::new(&text).advance_to(text.len());
                prop_assert!(problem.position.unwrap().line <= end.line);
            }
        }
    }
}
