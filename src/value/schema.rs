//! Checking a value against a host's JSON Schema. Nothing is ever fetched to resolve a `$ref`.
//!
//! Schemas are known by their text, so one is compiled once however many objects spell it.

use std::cell::RefCell;
use std::rc::Rc;

use hashlink::LruCache;
use jsonschema::{ValidationError, Validator};

use crate::error::{Error, Result};
use crate::value::{Text, Value, json};

const MAX_SCHEMA_BYTES: usize = 256 << 10;
const MAX_COMPILED: usize = 512;

thread_local! {
    static COMPILED: RefCell<LruCache<Text, Schema>> = RefCell::new(LruCache::new(MAX_COMPILED));
}

#[derive(Clone)]
pub struct Schema(Rc<Validator>);

/// What a value is called in a message, and how that message becomes an error.
#[derive(Clone, Copy)]
pub struct Subject(pub &'static str, pub fn(String) -> Error);

impl Schema {
    /// The draft is the one that `$schema` names, else 2020-12.
    pub fn compile(schema: &Value, subject: Subject) -> Result<Self> {
        schema.check_size()?;
        let text = json::stringify(schema)?.unwrap_or_default();
        if let Some(known) = COMPILED.with_borrow_mut(|compiled| compiled.get(&text).cloned()) {
            return Ok(known);
        }
        if text.len() > MAX_SCHEMA_BYTES {
            return Err(subject.error(" exceeds 256 KiB"));
        }
        // The options builder is generic, and would put a second, larger copy of the compiler in this
        // crate. Without its `resolve-*` features, the library has no means to fetch.
        let validator = jsonschema::validator_for(&subject.parse(&text)?);
        let schema = Self(Rc::new(validator.map_err(|problem| subject.offence(&problem))?));
        COMPILED.with_borrow_mut(|compiled| compiled.insert(text, schema.clone()));
        Ok(schema)
    }

    /// Fails with the first offence, which tells the place and the rule but not the value.
    pub fn check(&self, value: &Value, subject: Subject) -> Result<()> {
        value.check_size()?;
        let instance = subject.parse(&json::stringify(value)?.unwrap_or_default())?;
        self.0.validate(&instance).map_err(|problem| subject.offence(&problem))
    }
}

impl Subject {
    /// `serde_json` stops at 128 levels, which also bounds the validator's recursion.
    fn parse(self, text: &Text) -> Result<serde_json::Value> {
        serde_json::from_str(&text.to_utf8())
            .map_err(|problem| self.error(&format!(" cannot be checked: {problem}")))
    }

    fn offence(self, problem: &ValidationError) -> Error {
        self.error(&format!("{}: {}", problem.instance_path(), problem.masked()))
    }

    fn error(self, rest: &str) -> Error {
        self.1(format!("{}{rest}", self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_schemas_are_compiled_once() {
        let compile = |kind| {
            let schema = object! { "type" => kind };
            Schema::compile(&schema, Subject("schema", Error::new)).unwrap().0
        };
        assert!(Rc::ptr_eq(&compile("string"), &compile("string")));
        assert!(!Rc::ptr_eq(&compile("string"), &compile("number")));
    }
}
