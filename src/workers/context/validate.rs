//! The shapes of inputs. The checks that look inside a value take what [`ContextHost::read`] gave.
//!
//! [`ContextHost::read`]: super::host::ContextHost::read

use std::fmt;

use super::errors::invalid_input;
use super::policy::MAX_LIMIT;
use crate::error::{Error, Result};
use crate::runtime::worker::is_qualified_node;
use crate::value::{HostKind, Text, Value};

/// Where a value sits in the input. It becomes text only in an error.
#[derive(Clone, Copy)]
pub enum Path<'a> {
    Root(&'a str),
    Field(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub fn field(&'a self, key: &'a str) -> Self {
        Self::Field(self, key)
    }

    pub fn index(&'a self, index: usize) -> Self {
        Self::Index(self, index)
    }

    pub fn error(self, problem: impl fmt::Display) -> Error {
        invalid_input(format!("{self} {problem}"))
    }

    fn require(self, condition: bool, problem: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.error(problem)) }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root(name) => formatter.write_str(name),
            Self::Field(parent, key) => write!(formatter, "{parent}.{key}"),
            Self::Index(parent, index) => write!(formatter, "{parent}[{index}]"),
        }
    }
}

/// Applies `check` unless the value is `undefined`.
pub fn optional<T>(
    value: &Value,
    path: Path,
    check: impl FnOnce(&Value, Path) -> Result<T>,
) -> Result<Option<T>> {
    value.defined().map(|value| check(value, path)).transpose()
}

pub fn object(value: &Value, path: Path) -> Result<()> {
    path.require(value.is_object(), "must be an object")
}

pub fn array(value: &Value, path: Path) -> Result<()> {
    path.require(value.is_array(), "must be an array")
}

pub fn nonempty(value: &Value, path: Path) -> Result<Text> {
    value.as_nonempty().ok_or_else(|| path.error("must be a nonempty string"))
}

pub fn integer_up_to(value: &Value, path: Path, max: i64) -> Result<usize> {
    let integer = value.as_integer().filter(|integer| (0..=max).contains(integer));
    let out_of_range = || path.error(format_args!("must be an integer in 0..{max}"));
    integer.map(|integer| integer as usize).ok_or_else(out_of_range)
}

pub fn budget(value: &Value, path: Path) -> Result<usize> {
    integer_up_to(value, path, MAX_LIMIT)
}

fn json(value: &Value, path: Path) -> Result<()> {
    match value {
        Value::Null | Value::Bool(_) | Value::String(_) => Ok(()),
        Value::Number(number) => path.require(number.is_finite(), "contains a non-finite number"),
        Value::Array(items) => {
            items.iter().enumerate().try_for_each(|(index, item)| json(item, path.index(index)))
        }
        Value::Object(fields) => {
            fields.iter().try_for_each(|(key, field)| json(field, path.field(key)))
        }
        _ => match value.host_kind() {
            // What is still an instance after copying, such as a `Date`, has no fields to check.
            Some(HostKind::Instance) => Ok(()),
            Some(HostKind::Cycle) => Err(path.error("cannot contain cycles")),
            _ => Err(path.error("must be JSON-serializable")),
        },
    }
}

pub fn json_object(value: &Value, path: Path) -> Result<()> {
    if value.host_kind() != Some(HostKind::Cycle) {
        object(value, path)?;
    }
    json(value, path)
}

pub fn content(value: &Value, path: Path) -> Result<()> {
    path.require(value.is_defined(), "is required")?;
    json(value, path)
}

pub fn reference(value: &Value, path: Path) -> Result<()> {
    object(value, path)?;
    let [uri, media_type, digest] = value.fields(["uri", "mediaType", "digest"])?;
    nonempty(&uri, path.field("uri"))?;
    optional(&media_type, path.field("mediaType"), nonempty)?;
    optional(&digest, path.field("digest"), nonempty).map(drop)
}

pub fn message(value: &Value, path: Path) -> Result<()> {
    object(value, path)?;
    let [role, body, name] = value.fields(["role", "content", "name"])?;
    let is_role = |role: Text| matches!(&*role, "system" | "user" | "assistant" | "tool");
    path.field("role").require(role.as_text().is_some_and(is_role), "is invalid")?;
    content(&body, path.field("content"))?;
    optional(&name, path.field("name"), nonempty).map(drop)
}

pub fn item(value: &Value, path: Path) -> Result<()> {
    object(value, path)?;
    let [id, body, source, metadata] = value.fields(["id", "content", "source", "metadata"])?;
    nonempty(&id, path.field("id"))?;
    content(&body, path.field("content"))?;
    optional(&source, path.field("source"), reference)?;
    optional(&metadata, path.field("metadata"), json_object).map(drop)
}

pub const INGRESS_FIELDS: [&str; 5] = ["id", "sourceNode", "content", "reference", "metadata"];

pub fn ingress(value: &Value, path: Path) -> Result<()> {
    object(value, path)?;
    let [id, node, body, source, metadata] = value.fields(INGRESS_FIELDS)?;
    nonempty(&id, path.field("id"))?;
    let node_path = path.field("sourceNode");
    let is_qualified = is_qualified_node(&nonempty(&node, node_path)?);
    node_path.require(is_qualified, "must be a qualified Node ID")?;
    content(&body, path.field("content"))?;
    optional(&source, path.field("reference"), reference)?;
    optional(&metadata, path.field("metadata"), json_object).map(drop)
}

/// What a source of LOAD is taken for.
#[derive(Clone, Copy, PartialEq)]
pub enum SourceKind {
    Item,
    Message,
    Reference,
}

impl SourceKind {
    pub fn of(source: &Value) -> Result<Self> {
        Ok(if source.has("id")? {
            Self::Item
        } else if source.has("role")? {
            Self::Message
        } else {
            Self::Reference
        })
    }
}

pub fn source(value: &Value, path: Path) -> Result<()> {
    match SourceKind::of(value)? {
        SourceKind::Item => item(value, path),
        SourceKind::Message => message(value, path),
        SourceKind::Reference => reference(value, path),
    }
}
