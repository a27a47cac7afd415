//! The problems of a `ditto.yaml`, placed in its text.

use std::rc::Rc;

use super::{FENCE_HINT, MAX_PROBLEMS, Problem};
use crate::config::settings::{self, Violation};
use crate::config::yaml;
use crate::error::{Error, Result};
use crate::text::positions::{Position, START};
use crate::text::spelling;
use crate::value::{Text, Value};

/// Also gives the settings without what is wrong in them, to check the environment against.
pub fn problems(text: &Text) -> Result<(Vec<Problem>, Value)> {
    let (mut settings, outline) = match yaml::parse_with_outline(text) {
        Ok(read) => read,
        Err(error) => return Ok((vec![syntax_problem(&error, text)], object! {})),
    };
    // The rules stop at the first problem. Taking that setting out uncovers the next.
    let mut problems: Vec<Problem> = Vec::new();
    let mut told: Vec<(Text, Vec<Text>)> = Vec::new();
    while problems.len() < MAX_PROBLEMS
        && let Some(Violation { error, mut path, known }) = settings::first_violation(&settings)
    {
        let problem = Problem::of(&error, "INVALID_SETTING");
        let value = settings.own_path(&path)?;
        if known.is_none() {
            path.extend(blamed_field(&value, &problem.message));
        }
        let hint = match &known {
            Some(known) => path.last().and_then(|key| spelling::hint(key, known)),
            None => advice(&settings.own_path(&path)?).map(str::to_owned),
        };
        let position = outline.position(&path, known.is_some() || value == Value::Null);
        settings = without(&settings, &path).unwrap_or_else(|| object! {});
        // A required setting that was taken out is missed in the same words.
        if !told.iter().any(|(message, at)| *message == problem.message && at.starts_with(&path)) {
            told.push((problem.message.clone(), path));
            problems.push(problem.or_hint(hint).at(position));
        }
    }
    // It changes what the lines around it mean, so the other problems may be none.
    if let Some(cause) = no_break_space(text).filter(|_| !problems.is_empty()) {
        problems = vec![cause];
    }
    problems.sort_by_key(|it| it.position.map(|at| (at.line, at.column)));
    Ok((problems, settings))
}

fn syntax_problem(error: &Error, text: &str) -> Problem {
    let number = |key| error.detail(key).as_positive().map(|it| it as usize);
    let position = number("line").zip(number("column"));
    let mut problem = Problem::of(error, "INVALID_YAML");
    // The place is given apart.
    if let Some((message, _)) = problem.message.rsplit_once(" at line ") {
        problem.message = message.into();
    }
    let position = position.map_or(START, |(line, column)| Position { line, column });
    let line = text.lines().nth(position.line - 1).unwrap_or_default();
    let problem = problem.or_hint(line.starts_with("```").then_some(FENCE_HINT)).at(position);
    no_break_space(text)
        .filter(|it| it.position.is_some_and(|at| at.line <= position.line))
        .unwrap_or(problem)
}

/// One that indents a line or follows its key. YAML reads it as text, and stumbles only later.
fn no_break_space(text: &str) -> Option<Problem> {
    let (line, before) = text.lines().enumerate().find_map(|(index, line)| {
        let (before, _) = line.split_once('\u{A0}')?;
        let written = before.trim();
        let is_key = written.ends_with(':') && !written.contains([' ', '#']);
        (written.is_empty() || is_key).then_some((index + 1, before))
    })?;
    let problem = Problem::new("INVALID_YAML", "a no-break space (U+00A0) is not a space in YAML");
    let position = Position { line, column: before.encode_utf16().count() + 1 };
    Some(problem.or_hint(Some("type an ordinary space instead")).at(position))
}

fn advice(written: &Value) -> Option<&'static str> {
    match written {
        Value::Null => Some("it is empty: write a value such as {}, or leave it out"),
        Value::String(_) => Some("this is read as text; write numbers, true and false bare"),
        _ => None,
    }
}

/// Some groups are checked as a whole, by a rule whose message names the field.
fn blamed_field(group: &Value, message: &str) -> Option<Text> {
    let is_named = |key: &&Text| message.split([' ', '.']).any(|word| word == key.as_str());
    group.entries().ok()??.keys().find(is_named).cloned()
}

/// `None` if `value` itself has to go: it is what `path` leads to, or is as far as that gets.
fn without(value: &Value, path: &[Text]) -> Option<Value> {
    let (key, rest) = path.split_first()?;
    let mut entries = Rc::unwrap_or_clone(value.entries().ok()??);
    match without(entries.get(key)?, rest) {
        Some(kept) => entries.insert(key, kept),
        None => drop(entries.remove(key)),
    }
    Some(entries.into())
}
