//! Structured output: the JSON Schema that a SAMPLE's reply must satisfy.

use super::check::{INPUT, REPLY, optional};
use super::reply::Reply;
use super::{strict, structured};
use crate::error::Result;
use crate::value::schema::{Schema, Subject};
use crate::value::{Text, Value};

const SCHEMA: Subject = Subject("outputFormat.schema", |message| INPUT.error(message));
const ANSWER: Subject = Subject("structuredContent", |message| REPLY.error(message));

pub struct OutputFormat {
    /// As the caller wrote it, for the vendor.
    pub schema: Value,
    pub name: Text,
    pub is_strict: bool,
    compiled: Schema,
}

impl OutputFormat {
    pub fn read(format: &Value) -> Result<Self> {
        let [schema, name, strict] =
            INPUT.fields(format, "outputFormat", ["schema", "name", "strict"])?;
        INPUT.object(&schema, SCHEMA.0)?;
        let name = optional(&name, |it| INPUT.text(it, "outputFormat.name"))?;
        Ok(Self {
            name: name.unwrap_or("output".into()),
            is_strict: INPUT.flag(&strict, "outputFormat.strict")?,
            compiled: Schema::compile(&schema, SCHEMA)?,
            schema,
        })
    }

    pub fn is_of_object(&self) -> Result<bool> {
        Ok(self.schema.get("type")? == "object".into())
    }

    /// The value that `reply` spells; `undefined` while the model is still asking for actions.
    pub fn content_of(&self, reply: &Reply) -> Result<Value> {
        if !reply.requests.is_empty() {
            return Ok(Value::Undefined);
        }
        structured::require_complete(reply, "Structured output")?;
        let content = structured::parse_any(reply);
        let mut content = content.ok_or_else(|| REPLY.error("Model must return valid JSON"))?;
        if self.is_strict {
            content = strict::without_omitted(&content, &self.schema)?;
        }
        self.compiled.check(&content, ANSWER)?;
        Ok(content)
    }
}
