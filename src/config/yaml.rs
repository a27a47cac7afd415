//! Reads one YAML 1.2 document, with the core schema and without aliases.
//!
//! This builds on a parser's events rather than on a serde reader. Those expand aliases before we
//! could refuse them, have no position for a duplicate key, and read `010` as a string.

use std::borrow::Cow;
use std::iter::from_fn;

use regex_lite::{Captures, Regex};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput, Tag};

use crate::error::{Error, Result};
use crate::text::positions::{Member, Outline, Position};
use crate::value::{Object, Text, Value};

/// The parser's own limit for flow collections, applied to block collections too.
const MAX_NESTING: usize = 255;

/// A text without a document gives `null`.
pub fn parse(text: &Text) -> Result<Value> {
    parse_with_outline(text).map(|(value, _)| value)
}

pub fn parse_with_outline(text: &Text) -> Result<(Value, Outline)> {
    let source = join_escaped_pairs(text.to_utf8());
    let mut reader = Reader { parser: Parser::new_from_str(&source), outline: Outline::default() };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok((root.unwrap_or(Value::Null), reader.outline)),
            (Event::DocumentStart(_), at) if root.is_some() => {
                return Err(malformed("MULTIPLE_DOCS", "Source contains multiple documents", at));
            }
            (Event::DocumentStart(_), at) => {
                check_version(&source, at)?;
                let start = reader.next()?;
                root = Some(reader.node(start, 0)?);
            }
            _ => {}
        }
    }
}

/// JSON writers spell an emoji as two `\u` escapes, which the parser takes only as one `\U`.
fn join_escaped_pairs(source: Cow<'_, str>) -> Cow<'_, str> {
    // Only double quotes have escapes. A copy of the same length that parses tells where they are.
    let masked = source.replace(r"\ud", r"\u0").replace(r"\uD", r"\u0");
    if masked == source {
        return source;
    }
    let escape = r"\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2})|\\.";
    let escape = Regex::new(escape).expect("valid pattern");
    let join = |found: &Captures| {
        let half = |group| u32::from_str_radix(found.get(group)?.as_str(), 16).ok();
        half(1).zip(half(2)).map_or(found[0].to_owned(), |(high, low)| {
            format!(r"\U{:08X}", 0x1_0000 + ((high & 0x3FF) << 10) + (low & 0x3FF))
        })
    };
    let (mut joined, mut rest) = (String::new(), source.chars().enumerate().peekable());
    let mut up_to = |end: Marker| -> String {
        from_fn(|| rest.next_if(|&(at, _)| at < end.index())).map(|(_, it)| it).collect()
    };
    for (event, span) in Parser::new_from_str(&masked).map_while(|event| event.ok()) {
        if let Event::Scalar(_, ScalarStyle::DoubleQuoted, ..) = event {
            joined += &up_to(span.start);
            joined += &escape.replace_all(&up_to(span.end), join);
        }
    }
    joined.extend(rest.map(|(_, it)| it));
    joined.into()
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    outline: Outline,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Marker)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start)),
            Some(Err(error)) => Err(syntax_error(&error)),
            None => Ok((Event::StreamEnd, Marker::default())),
        }
    }

    fn node(&mut self, (event, at): (Event<'a>, Marker), depth: usize) -> Result<Value> {
        if depth > MAX_NESTING {
            let problem = format!("Collections nest deeper than {MAX_NESTING} levels");
            return Err(malformed("RESOURCE_EXHAUSTION", &problem, at));
        }
        let fits = |tag: Option<&Tag>, kind| tag.is_none_or(|tag| core_name(tag) == Some(kind));
        match event {
            Event::Alias(_) => Err(alias_refused(at)),
            Event::Scalar(text, style, _, tag) => {
                scalar(&text, style, tag.as_deref()).ok_or_else(|| unsupported_tag(at))
            }
            Event::SequenceStart(_, tag) if fits(tag.as_deref(), "seq") => self.sequence(depth),
            Event::MappingStart(_, tag) if fits(tag.as_deref(), "map") => self.mapping(depth),
            _ => Err(unsupported_tag(at)),
        }
    }

    fn sequence(&mut self, depth: usize) -> Result<Value> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(items.into()),
                start => items.push(self.member(
                    items.len().to_string().into(),
                    start.1,
                    start,
                    depth,
                )?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value> {
        let mut entries = Object::default();
        loop {
            let (event, at) = self.next()?;
            if event == Event::MappingEnd {
                return Ok(entries.into());
            }
            let key = match self.node((event, at), depth + 1)? {
                Value::Null => Text::default(),
                Value::Array(_) | Value::Object(_) => {
                    return Err(malformed("NON_STRING_KEY", "Map keys must be scalars", at));
                }
                scalar => scalar.to_js_string()?,
            };
            if entries.contains_key(&key) {
                return Err(malformed("DUPLICATE_KEY", "Map keys must be unique", at));
            }
            let start = self.next()?;
            entries.insert(&key, self.member(key.clone(), at, start, depth)?);
        }
    }

    fn member(
        &mut self,
        key: Text,
        key_at: Marker,
        start: (Event<'a>, Marker),
        depth: usize,
    ) -> Result<Value> {
        let (key_at, value_at) = (position(key_at), position(start.1));
        self.outline.0.push(Member { depth, key, key_at, value_at });
        self.node(start, depth + 1)
    }
}

/// YAML 1.1 reads `yes` and `010` differently, and the parser passes over the directive.
fn check_version(source: &str, document: Marker) -> Result<()> {
    let prologue = source.trim_start_matches('\u{FEFF}').lines().take(document.line());
    for (index, line) in prologue.enumerate() {
        let version = line.strip_prefix("%YAML").and_then(|rest| rest.split_whitespace().next());
        if version.is_some_and(|version| version != "1.2") {
            let at = Marker::new(0, index + 1, 0);
            return Err(malformed("BAD_DIRECTIVE", "Only YAML 1.2 is supported", at));
        }
    }
    Ok(())
}

fn core_name(tag: &Tag) -> Option<&str> {
    tag.is_yaml_core_schema().then_some(&tag.suffix)
}

/// `None` if the tag is not of the core schema, or does not fit the text.
fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Option<Value> {
    let string = || Text::from_utf8(text).into();
    let Some(tag) = tag else {
        let typed = if style == ScalarStyle::Plain { typed_scalar(text) } else { None };
        return Some(typed.unwrap_or_else(string));
    };
    match (core_name(tag)?, typed_scalar(text)) {
        ("str", _) => Some(string()),
        ("null", typed @ Some(Value::Null))
        | ("bool", typed @ Some(Value::Bool(_)))
        | ("float", typed @ Some(Value::Number(_))) => typed,
        ("int", Some(Value::Number(number))) if number.fract() == 0.0 => Some(number.into()),
        _ => None,
    }
}

/// What the core schema makes of unquoted text, unless that is a string.
fn typed_scalar(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => number(text).map(Value::Number),
    }
}

fn number(text: &str) -> Option<f64> {
    let in_radix = |prefix, radix: u32| {
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.is_empty())?;
        digits.chars().try_fold(0.0, |sum: f64, digit| {
            Some(sum * f64::from(radix) + f64::from(digit.to_digit(radix)?))
        })
    };
    match text.strip_prefix(['+', '-']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" if text.starts_with('-') => Some(f64::NEG_INFINITY),
        ".inf" | ".Inf" | ".INF" => Some(f64::INFINITY),
        _ if matches!(text, ".nan" | ".NaN" | ".NAN") => Some(f64::NAN),
        // Rust's grammar for decimals is the core schema's, plus the words `inf` and `nan`.
        unsigned if unsigned.starts_with(char::is_alphabetic) => None,
        _ => in_radix("0x", 16).or_else(|| in_radix("0o", 8)).or_else(|| text.parse().ok()),
    }
}

fn syntax_error(error: &ScanError) -> Error {
    if error.info().ends_with("unknown anchor") {
        return alias_refused(*error.marker());
    }
    malformed("UNEXPECTED_TOKEN", &format!("Invalid YAML: {}", error.info()), *error.marker())
}

fn alias_refused(at: Marker) -> Error {
    placed(Error::of("ReferenceError", "Alias resolution is disabled"), at)
}

fn unsupported_tag(at: Marker) -> Error {
    malformed("TAG_RESOLVE_FAILED", "Tag is unsupported or does not fit its value", at)
}

fn malformed(code: &str, problem: &str, at: Marker) -> Error {
    let Position { line, column } = position(at);
    let message = format!("{problem} at line {line}, column {column}");
    placed(Error::coded("YAMLParseError", code, message), at)
}

fn placed(error: Error, at: Marker) -> Error {
    let Position { line, column } = position(at);
    error.with_detail(object! { "line" => line, "column" => column })
}

fn position(at: Marker) -> Position {
    Position { line: at.line(), column: at.col() + 1 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 4000, ..Config::default() })]

        #[test]
        fn any_text_is_a_value_or_a_yaml_error(text in r#"[\[\]{}:,?&*!|>%#'"\\a1é\u{FEFF} \t\r\n-]{0,24}"#) {
            if let Err(error) = parse(&text.into()) {
                let class = error.describe().unwrap().class;
                prop_assert!(class == "YAMLParseError" || class == "ReferenceError");
            }
        }

        #[test]
        fn a_finite_number_is_read_back_exactly(value in -1e300..1e300f64) {
            prop_assert_eq!(number(ryu_js::Buffer::new().format(value)), Some(value));
        }
    }
}
