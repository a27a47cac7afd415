//! Checking a value against a host's JSON Schema. Nothing is ever fetched to resolve a `$ref`.
//!
//! Schemas are known by their text, so one is compiled once however many objects spell it.

mod explanation;

use std::cell::{OnceCell, RefCell};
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
pub struct Schema(Rc<Compiled>);

struct Compiled {
    /// Gives the verdict.
    validator: Validator,
    source: serde_json::Value,
    /// Finds the place of a violation. It is compiled when the first value fails.
    explainer: OnceCell<Option<Validator>>,
}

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
        let source = subject.parse(&text)?;
        let validator = jsonschema::validator_for(&source).map_err(|it| subject.violation(&it))?;
        let schema = Self(Rc::new(Compiled { validator, source, explainer: OnceCell::new() }));
        COMPILED.with_borrow_mut(|compiled| compiled.insert(text, schema.clone()));
        Ok(schema)
    }

    /// Fails with the first violation, which tells the place and the rule but not the value.
    pub fn check(&self, value: &Value, subject: Subject) -> Result<()> {
        value.check_size()?;
        let instance = subject.parse(&json::stringify(value)?.unwrap_or_default())?;
        let Compiled { validator, source, explainer } = &*self.0;
        if validator.is_valid(&instance) {
            return Ok(());
        }
        let explainer = explainer.get_or_init(|| {
            jsonschema::validator_for(&explanation::rewritten(source, validator.draft())).ok()
        });
        Err(match explainer.as_ref().and_then(|it| it.validate(&instance).err()) {
            Some(problem) => subject.violation(&problem),
            None => subject.error(": value is not valid under the schema"),
        })
    }
}

impl Subject {
    /// `serde_json` stops at 128 levels, which also bounds the validator's recursion.
    fn parse(self, text: &Text) -> Result<serde_json::Value> {
        serde_json::from_str(&text.to_utf8())
            .map_err(|problem| self.error(&format!(" cannot be checked: {problem}")))
    }

    fn violation(self, problem: &ValidationError) -> Error {
        let rule = explanation::moved_rule(problem)
            .map_or_else(|| problem.masked().to_string(), str::to_owned);
        self.error(&format!("{}: {rule}", problem.instance_path()))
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
