//! JSON together with its canonical text: no whitespace, and keys sorted by UTF-16 code unit.

use std::rc::Rc;

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::value::json::{sha256_hex, sorted_entries, write_number, write_string};
use crate::value::{HostKind, MAX_CHARACTERS, Object, Text, Value};

/// A private JSON copy of a value. Its text is written once, however many checkpoints include it.
#[derive(Clone, Debug)]
pub struct Json {
    pub value: Value,
    text: Rc<String>,
}

impl Json {
    /// Copies `value` as it is now, leaving out properties that are `undefined`. Fails on whatever
    /// else JSON cannot hold.
    pub fn capture(value: &Value) -> Result<Self> {
        let snapshot = value.snapshot()?;
        let mut writer =
            Writer { out: String::new(), is_normal: true, characters_left: MAX_CHARACTERS };
        writer.write(&snapshot)?;
        let value = if writer.is_normal { snapshot } else { normalized(&snapshot) };
        Ok(Self { value, text: writer.out.into() })
    }

    /// Like [`Json::capture`], for what a Node returned and all that is made from it. The Node has
    /// had its effect, so a `Date` or another instance is no reason to fail: it is taken as
    /// `JSON.stringify` gives it.
    pub fn capture_output(value: &Value) -> Result<Self> {
        Self::capture(&with_instances_as_json(value.snapshot()?)?)
    }

    /// An object of fields that are already captured. Their keys must differ.
    pub fn object<'a>(fields: impl IntoIterator<Item = (Text, &'a Self)>) -> Self {
        let mut fields: Vec<_> = fields.into_iter().collect();
        let entries = fields.iter().map(|(key, field)| (key.clone(), field.value.clone()));
        let value = Object::from_distinct(entries.collect()).into();
        fields.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        let size = fields.iter().map(|(key, field)| key.len() + field.text.len() + 6).sum();
        let mut text = String::with_capacity(size);
        text.push('{');
        for (key, field) in fields {
            write_key(&mut text, &key);
            text.push_str(&field.text);
        }
        text.push('}');
        Self { value, text: text.into() }
    }

    /// The digest of an array whose elements are made one at a time, and never all held at once.
    pub fn digest_of_list(items: impl Iterator<Item = Value>) -> Result<Text> {
        let mut hasher = Sha256::new_with_prefix("[");
        for (position, item) in items.enumerate() {
            hasher.update(if position > 0 { "," } else { "" });
            hasher.update(&*Self::capture(&item)?.text);
        }
        Ok(format!("{:x}", hasher.chain_update("]").finalize()).into())
    }

    /// `stateDigest`.
    pub fn digest(&self) -> Text {
        sha256_hex(&self.text)
    }
}

impl From<&Text> for Json {
    fn from(string: &Text) -> Self {
        let mut text = String::new();
        write_string(&mut text, string);
        Self { value: string.into(), text: text.into() }
    }
}

struct Writer {
    out: String,
    /// Whether a JSON copy would change nothing that was met.
    is_normal: bool,
    /// No snapshot has counted what the core made, where one text may appear a million times.
    characters_left: usize,
}

impl Writer {
    fn write(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Null => self.out.push_str("null"),
            Value::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Value::Number(number) if number.is_finite() => {
                self.is_normal &= number.to_bits() != (-0f64).to_bits();
                write_number(&mut self.out, *number);
            }
            Value::String(text) => {
                self.count(text)?;
                write_string(&mut self.out, text);
            }
            Value::Array(items) => {
                self.out.push('[');
                for (position, item) in items.iter().enumerate() {
                    self.out.push_str(if position > 0 { "," } else { "" });
                    self.write(item)?;
                }
                self.out.push(']');
            }
            Value::Object(object) => {
                self.out.push('{');
                for (key, field) in sorted_entries(object) {
                    self.is_normal &= field.is_defined();
                    if field.is_defined() {
                        self.count(key)?;
                        write_key(&mut self.out, key);
                        self.write(field)?;
                    }
                }
                self.out.push('}');
            }
            _ if value.host_kind() == Some(HostKind::Instance) => {
                let problem = "Checkpoint state cannot contain live resources or class instances";
                return Err(Error::new(problem));
            }
            _ => return Err(Error::new("Checkpoint state must be acyclic JSON")),
        }
        Ok(())
    }

    fn count(&mut self, text: &Text) -> Result<()> {
        let left = self.characters_left.checked_sub(text.utf16_len());
        self.characters_left = left.ok_or_else(Value::too_large)?;
        Ok(())
    }
}

/// A snapshot that has some other fault is left as it is, for the writer to name that.
fn with_instances_as_json(snapshot: Value) -> Result<Value> {
    let has_instances = snapshot.first_handle().is_some();
    if has_instances && is_json_but_for_instances(&snapshot) {
        return snapshot.json_form();
    }
    Ok(snapshot)
}

fn is_json_but_for_instances(snapshot: &Value) -> bool {
    match snapshot {
        Value::Null | Value::Bool(_) | Value::String(_) => true,
        Value::Number(number) => number.is_finite(),
        Value::Array(items) => items.iter().all(is_json_but_for_instances),
        Value::Object(object) => {
            object.values().all(|field| field.is_undefined() || is_json_but_for_instances(field))
        }
        _ => snapshot.host_kind() == Some(HostKind::Instance),
    }
}

fn write_key(out: &mut String, key: &str) {
    out.push_str(if out.ends_with('{') { "" } else { "," });
    write_string(out, key);
    out.push(':');
}

fn normalized(value: &Value) -> Value {
    match value {
        // Adding zero turns -0 into 0.
        Value::Number(number) => Value::Number(number + 0.0),
        Value::Array(items) => items.iter().map(normalized).collect(),
        Value::Object(object) => {
            let defined = object.iter().filter(|(_, field)| field.is_defined());
            let entries = defined.map(|(key, field)| (key.clone(), normalized(field)));
            Object::from_distinct(entries.collect()).into()
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::json::parse;

    #[test]
    fn an_output_that_is_no_json_is_still_refused() {
        let output = object! { "b" => (), "a" => array![1] };
        assert_eq!(*Json::capture_output(&output).unwrap().text, r#"{"a":[1]}"#);
        assert!(Json::capture_output(&array![f64::NAN]).is_err());
    }

    #[test]
    fn an_object_of_captured_fields_equals_the_object_captured_whole() {
        let whole =
            Json::capture(&parse(r#"{"b":{"y":-0,"x":[]},"10":"é","9":{}}"#).unwrap()).unwrap();
        let entries = whole.value.entries().unwrap().unwrap();
        let fields: Vec<_> = entries.values().map(|field| Json::capture(field).unwrap()).collect();
        let composed = Json::object(entries.keys().cloned().zip(&fields));
        assert_eq!(*whole.text, r#"{"10":"é","9":{},"b":{"x":[],"y":0}}"#);
        assert_eq!((composed.text, composed.value), (whole.text, whole.value));
    }
}
