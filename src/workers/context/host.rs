//! The copying and freezing that JavaScript does for us. `js/worker/context/host.ts` is the other
//! half, and documents each method.

use std::slice;

use super::cache::Numbers;
use crate::error::Result;
use crate::value::{Text, Value};

#[derive(Clone)]
pub struct ContextHost(pub Value);

impl ContextHost {
    /// The value as data. It is read from a copy, so getters run once and a class instance is the
    /// plain object that cloning would make of it.
    pub fn read(&self, value: &Value) -> Result<Value> {
        match value.as_text() {
            Some(text) => Ok(text.into()),
            None if value.host_kind().is_none() => Ok(value.clone()),
            None => self.frozen_copy(value)?.snapshot(),
        }
    }

    pub fn frozen_copy(&self, value: &Value) -> Result<Value> {
        self.ask("frozenCopy", value)
    }

    pub(super) fn number(&self, value: &Value) -> Result<Option<i64>> {
        Ok(self.ask("number", value)?.as_integer())
    }

    pub(super) fn outline(
        &self,
        list: &Value,
        start: usize,
        count: usize,
        with_numbers: bool,
    ) -> Result<Value> {
        let operands = [list.clone(), start.into(), count.into(), with_numbers.into()];
        self.0.call_method("outline", &operands)
    }

    pub(super) fn assemble(
        &self,
        length: usize,
        pieces: Vec<Value>,
        numbers: Option<Numbers>,
    ) -> Result<Value> {
        self.0
            .call_method("assemble", &[length.into(), pieces.into(), numbers.map(flattened).into()])
    }

    pub(super) fn register(&self, context: &Value, numbers: Numbers) -> Result<()> {
        self.0.call_method("register", &[context.clone(), flattened(numbers)]).map(drop)
    }

    pub fn selection(&self, purpose: Value, context: Value) -> Result<Value> {
        self.0.call_method("selection", &[purpose, context])
    }

    pub fn stored(&self, version: &Text, context: Value) -> Result<Value> {
        self.0.call_method("stored", &[version.into(), context])
    }

    pub fn operation(&self, parts: &Value) -> Result<Value> {
        self.ask("operation", parts)
    }

    pub fn parse(&self, text: &Value) -> Result<Value> {
        self.ask("parse", text)
    }

    fn ask(&self, method: &str, value: &Value) -> Result<Value> {
        self.0.call_method(method, slice::from_ref(value))
    }
}

fn flattened(Numbers { context, items }: Numbers) -> Value {
    std::iter::once(context).chain(items.into_flattened()).collect()
}
