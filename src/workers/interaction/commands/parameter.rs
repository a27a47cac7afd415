//! One argument of a command tool: its schema, its rule, and the words that it becomes.

use crate::error::{Result, ensure};
use crate::value::{Text, Value};
use crate::workers::interaction::check::{self, must};

const MAX_LINE_LENGTH: usize = 1024;
const MAX_PATHS: usize = 16;

pub struct Parameter {
    pub name: &'static str,
    pub is_required: bool,
    kind: Kind,
    /// Goes in front of the value. For a flag it is the whole of it.
    switch: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Line,
    /// Defaults to the workspace itself.
    Path,
    Paths,
    Flag,
    Character,
    /// The list that `cut -f` takes.
    FieldList,
    Integer {
        min: i64,
        max: i64,
        default: i64,
    },
    /// Each option is a name and its word. Where there is a default word, `null` also picks it.
    Choice {
        options: &'static [(&'static str, &'static str)],
        default: Option<&'static str>,
        rule: &'static str,
    },
}

pub const fn required(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, is_required: true, kind, switch: None }
}

pub const fn optional(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, is_required: false, kind, switch: None }
}

impl Parameter {
    pub const fn behind(self, switch: &'static str) -> Self {
        Self { switch: Some(switch), ..self }
    }

    pub fn names_files(&self) -> bool {
        matches!(self.kind, Kind::Path | Kind::Paths)
    }

    pub fn schema(&self) -> Value {
        let string = object! { "type" => "string" };
        match self.kind {
            Kind::Line | Kind::Path | Kind::Character | Kind::FieldList => string,
            Kind::Paths => object! { "type" => "array", "items" => string },
            Kind::Flag => object! { "type" => "boolean" },
            Kind::Integer { min, max, .. } => {
                object! { "type" => "integer", "minimum" => min, "maximum" => max }
            }
            Kind::Choice { options, .. } => {
                let names = Value::from_iter(options.iter().map(|(name, _)| *name));
                object! { "type" => "string", "enum" => names }
            }
        }
    }

    /// Checks the argument, and gives what stands for it on the command line.
    pub fn words(&self, value: &Value) -> Result<Vec<Text>> {
        let name = self.name;
        let is_omitted = value.is_undefined() && !self.is_required;
        let word = match self.kind {
            Kind::Path if is_omitted => ".".into(),
            Kind::Integer { default, .. } if is_omitted => default.to_string().into(),
            Kind::Choice { default: Some(word), .. } if value.is_nullish() => word.into(),
            _ if is_omitted => return Ok(Vec::new()),
            Kind::Paths => return paths(value),
            Kind::Flag => {
                let is_set = value.as_bool().ok_or_else(|| must(name, "be boolean"))?;
                return Ok(Vec::from_iter(self.switch.filter(|_| is_set).map(Text::from)));
            }
            Kind::Line => line(value, name)?,
            Kind::Path => path(value, name)?,
            Kind::Character => character(value, name)?,
            Kind::FieldList => field_list(value, name)?,
            Kind::Integer { min, max, .. } => {
                check::integer(value, name, min, max)?.to_string().into()
            }
            Kind::Choice { options, rule, .. } => {
                let chosen = options.iter().find(|(option, _)| *value == (*option).into());
                chosen.ok_or_else(|| must(name, rule))?.1.into()
            }
        };
        Ok(self.switch.map(Text::from).into_iter().chain([word]).collect())
    }
}

fn line(value: &Value, name: &str) -> Result<Text> {
    check::single_line(value, MAX_LINE_LENGTH)
        .ok_or_else(|| must(name, "be a nonempty single-line string"))
}

fn path(value: &Value, name: &str) -> Result<Text> {
    let is_relative = |path: &Text| {
        !path.contains('\\')
            && !matches!(path.as_bytes(), [drive, b':', b'/', ..] if drive.is_ascii_alphabetic())
            && !path.split('/').any(|segment| matches!(segment, "" | ".."))
    };
    let path = value.defined().map(|value| line(value, name)).transpose()?.filter(is_relative);
    let path = path.ok_or_else(|| must(name, "be a workspace-relative POSIX path"))?;
    // Without the prefix, a program would take these for an option, and `find` for an operator.
    let is_ambiguous = path.starts_with('-') || matches!(&*path, "!" | "(");
    Ok(if is_ambiguous { format!("./{path}").into() } else { path })
}

fn paths(value: &Value) -> Result<Vec<Text>> {
    let paths = value.items()?.unwrap_or_default();
    ensure((1..=MAX_PATHS).contains(&paths.len()), "paths must contain 1 to 16 paths")?;
    paths.iter().zip(0..).map(|(value, index)| path(value, &format!("paths[{index}]"))).collect()
}

fn character(value: &Value, name: &str) -> Result<Text> {
    let is_one =
        |text: &Text| text.to_utf8().chars().count() == 1 && !text.contains(['\0', '\r', '\n']);
    value.as_text().filter(is_one).ok_or_else(|| must(name, "be one character"))
}

fn field_list(value: &Value, name: &str) -> Result<Text> {
    let is_range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, ""));
        !first.is_empty() && first.bytes().chain(last.bytes()).all(|byte| byte.is_ascii_digit())
    };
    let list = Some(line(value, name)?).filter(|list| list.split(',').all(is_range));
    list.ok_or_else(|| must(name, "be comma-separated field numbers or ranges"))
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Config::default() })]

        #[test]
        fn an_accepted_path_only_descends_and_is_no_option(text in r"[./a:\\-]{0,6}") {
            if let Ok(word) = super::path(&text.into(), "path") {
                let descends = |step| matches!(step, Component::CurDir | Component::Normal(_));
                prop_assert!(Path::new(&*word).components().all(descends));
                prop_assert!(!word.starts_with('-'));
            }
        }
    }
}
