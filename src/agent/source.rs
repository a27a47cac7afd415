//! Reading the JSON of a definition: the private copy, and the checks that its parts share.

use std::rc::Rc;

use indexmap::IndexSet;

use super::diagnostic::{Code, Pointer};
use super::report::Report;
use crate::error::{Error, Result};
use crate::value::{HostKind, Object, Text, Value};

const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 100_000;
const FORBIDDEN_KEYS: [&str; 3] = ["__proto__", "prototype", "constructor"];

/// A copy of `value`, which must be plain JSON of a modest size.
pub fn plain_copy(value: &Value) -> Result<Value> {
    Copier { values: 0, drops_undefined: false }.whole(value)
}

/// Like [`plain_copy`] for what Workers returned, where a property may well be `undefined`.
pub fn plain_copy_of_data(value: &Value) -> Result<Value> {
    Copier { values: 0, drops_undefined: true }.whole(value)
}

struct Copier {
    values: usize,
    drops_undefined: bool,
}

/// A violation, with its path in reverse: no path is built unless there is one.
struct Violation(Code, String, Vec<Text>);

impl Violation {
    fn under(mut self, segment: impl Into<Text>) -> Self {
        self.2.push(segment.into());
        self
    }
}

impl Copier {
    fn whole(&mut self, value: &Value) -> Result<Value> {
        self.copy(&value.snapshot_up_to(MAX_DEPTH, MAX_VALUES)?, 0).map_err(
            |Violation(code, message, path)| {
                path.into_iter()
                    .rfold(Pointer::default(), |at, key| at.child(key))
                    .error(code, message)
            },
        )
    }

    fn copy(&mut self, value: &Value, depth: usize) -> Result<Value, Violation> {
        let refuse = |code, message: &str| Err(Violation(code, message.into(), Vec::new()));
        self.values += 1;
        if self.values > MAX_VALUES
            || depth > MAX_DEPTH
            || value.host_kind() == Some(HostKind::Excess)
        {
            return refuse(Code::LimitExceeded, "JSON size/depth limit exceeded");
        }
        match value {
            Value::Null | Value::Bool(_) | Value::String(_) => Ok(value.clone()),
            Value::Number(number) if number.is_finite() => Ok(value.clone()),
            Value::Array(items) => {
                let copy = |(at, item): (usize, _)| {
                    self.copy(item, depth + 1).map_err(|it| it.under(at.to_string()))
                };
                items.iter().enumerate().map(copy).collect()
            }
            Value::Object(object) => {
                let mut entries = Vec::with_capacity(object.len());
                for (key, field) in object.iter() {
                    let copy = match field {
                        _ if FORBIDDEN_KEYS.contains(&key.as_str()) => {
                            refuse(Code::InvalidValue, &format!("forbidden key {key}"))
                        }
                        Value::Undefined if self.drops_undefined => continue,
                        _ => self.copy(field, depth + 1),
                    };
                    entries.push((key.clone(), copy.map_err(|violation| violation.under(key))?));
                }
                Ok(Object::from_distinct(entries).into())
            }
            _ if value.is_object() => refuse(Code::InvalidValue, "expected plain JSON objects"),
            _ => refuse(Code::InvalidValue, "expected acyclic JSON"),
        }
    }
}

/// A value together with its place. An absent field is `undefined`.
#[derive(Clone)]
pub struct Part {
    pub value: Value,
    pub at: Pointer,
    pub report: Report,
}

impl Part {
    pub fn new(value: Value, at: Pointer) -> Self {
        Self { value, at, report: Report::default() }
    }

    fn child(&self, key: impl Into<Text>, value: Value) -> Self {
        Self { value, at: self.at.child(key), report: self.report.clone() }
    }

    /// Parses the field `key` if it is there. A problem in it need not end the checking.
    pub fn parse_optional<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.optional(key).map_or(Ok(None), |field| self.report.recover(parse(&field)))
    }

    /// The position of `name` among `names`.
    pub fn lookup(
        &self,
        names: &IndexSet<Text>,
        name: &Text,
        code: Code,
        problem: impl FnOnce() -> String,
    ) -> Result<usize> {
        let unknown = || {
            self.report.hinted(self.at.error(code, problem()), name, names.iter().map(Text::as_str))
        };
        names.get_index_of(name).ok_or_else(unknown)
    }

    pub fn field(&self, key: &str) -> Self {
        self.child(key, self.value.get(key).unwrap_or_default())
    }

    pub fn optional(&self, key: &str) -> Option<Self> {
        let value = self.value.get(key).ok().filter(Value::is_defined)?;
        Some(self.child(key, value))
    }

    /// The field `key`, whose absence is reported at the place where it should be.
    pub fn required(&self, key: &str, message: &str) -> Result<Self> {
        self.optional(key).ok_or_else(|| self.at.child(key).invalid(message))
    }

    /// Another value, to be reported at this place.
    pub fn with(&self, value: impl Into<Value>) -> Self {
        Self { value: value.into(), ..self.clone() }
    }

    pub fn invalid(&self, message: impl Into<Text>) -> Error {
        self.at.invalid(message)
    }

    pub fn ensure(&self, condition: bool, message: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.invalid(message)) }
    }

    pub fn object(&self) -> Result<Rc<Object>> {
        self.value.entries()?.ok_or_else(|| self.invalid("expected an object"))
    }

    /// Checks that this is an object with no other keys than `allowed`.
    pub fn only(&self, allowed: &[&str]) -> Result<&Self> {
        for key in self.object()?.keys().filter(|key| !allowed.contains(&key.as_str())) {
            let unknown =
                self.at.child(key).error(Code::UnknownField, format!("unknown field {key}"));
            self.report.recover::<()>(Err(self.report.hinted(unknown, key, allowed)))?;
        }
        Ok(self)
    }

    pub fn entries(&self) -> Result<Vec<(Text, Self)>> {
        let part = |(key, value): &(Text, Value)| (key.clone(), self.child(key, value.clone()));
        Ok(self.object()?.iter().map(part).collect())
    }

    /// The elements of an array; anything else fails with `message`.
    pub fn items(&self, message: &str) -> Result<Vec<Self>> {
        let items = self.value.items()?.ok_or_else(|| self.invalid(message))?;
        let part = |(index, value): (usize, &Value)| self.child(index.to_string(), value.clone());
        Ok(items.iter().enumerate().map(part).collect())
    }

    pub fn nonempty_items(&self, message: &str) -> Result<Vec<Self>> {
        let items = self.items(message)?;
        self.ensure(!items.is_empty(), message).map(|()| items)
    }

    pub fn identifier(&self) -> Result<Text> {
        let name = self.value.as_text().filter(|name| is_name(name) && is_segment(name));
        name.ok_or_else(|| {
            self.invalid("expected an identifier (letters, digits, underscore or hyphen)")
        })
    }

    pub fn positive(&self) -> Result<u64> {
        self.value.as_positive().ok_or_else(|| self.invalid("expected a positive integer"))
    }

    /// The segments of a reference path.
    pub fn path(&self) -> Result<Vec<Text>> {
        let path = self.value.as_text().filter(|path| !path.is_empty());
        let path = path.ok_or_else(|| self.invalid("expected a reference path"))?;
        self.ensure(path.split('.').all(is_segment), "invalid reference path")?;
        Ok(path.split('.').map(Text::from).collect())
    }

    pub fn node_type(&self) -> Option<Text> {
        self.value.as_text().filter(|name| name.contains('.') && name.split('.').all(is_name))
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_' || it == b'-')
}

fn is_name(text: &str) -> bool {
    is_word(text) && text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

fn is_segment(text: &str) -> bool {
    is_word(text) && !FORBIDDEN_KEYS.contains(&text)
}
