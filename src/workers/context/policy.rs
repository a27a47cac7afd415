//! The limits and rules that a CONTEXT Worker is configured with.

use super::errors::invalid_input;
use super::validate::{self, Path};
use crate::error::Result;
use crate::value::Value;

/// The largest limit or budget that can be asked for.
pub const MAX_LIMIT: i64 = 1_000_000;

const FIELDS: [&str; 5] =
    ["maxInlineBytes", "maxItems", "maxTokens", "duplicate", "missingRemoval"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub max_inline_bytes: usize,
    pub max_items: usize,
    pub max_tokens: Option<usize>,
    pub duplicate: Duplicate,
    pub rejects_missing_removal: bool,
}

/// What becomes of an item whose id is already there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Duplicate {
    Replace,
    KeepFirst,
    Reject,
}

impl Policy {
    /// Checks a partial policy and fills in the defaults. Unknown fields are ignored.
    pub fn resolve(partial: &Value) -> Result<Self> {
        let [bytes, items, tokens, duplicate, removal] = partial.fields(FIELDS)?;
        let or = |given: Value, default: Value| given.present().cloned().unwrap_or(default);
        Self::from_fields([
            or(bytes, 65_536.into()),
            or(items, 256.into()),
            tokens,
            or(duplicate, "replace".into()),
            or(removal, "ignore".into()),
        ])
    }

    /// Checks a policy that must have all its fields but `maxTokens`.
    pub fn read(complete: &Value) -> Result<Self> {
        Self::from_fields(complete.fields(FIELDS)?)
    }

    fn from_fields([bytes, items, tokens, duplicate, removal]: [Value; 5]) -> Result<Self> {
        Ok(Self {
            max_inline_bytes: limit(&bytes, "maxInlineBytes")?,
            max_items: limit(&items, "maxItems")?,
            max_tokens: tokens.defined().map(|tokens| limit(tokens, "maxTokens")).transpose()?,
            duplicate: match duplicate.as_text().as_deref() {
                Some("replace") => Duplicate::Replace,
                Some("keep-first") => Duplicate::KeepFirst,
                Some("reject") => Duplicate::Reject,
                _ => return Err(invalid_input("policy.duplicate is invalid")),
            },
            rejects_missing_removal: match removal.as_text().as_deref() {
                Some("ignore") => false,
                Some("reject") => true,
                _ => return Err(invalid_input("policy.missingRemoval is invalid")),
            },
        })
    }

    pub fn to_value(self) -> Value {
        object! {
            "maxInlineBytes" => self.max_inline_bytes,
            "maxItems" => self.max_items,
            "maxTokens" =>? self.max_tokens,
            "duplicate" => match self.duplicate {
                Duplicate::Replace => "replace",
                Duplicate::KeepFirst => "keep-first",
                Duplicate::Reject => "reject",
            },
            "missingRemoval" => if self.rejects_missing_removal { "reject" } else { "ignore" },
        }
    }
}

fn limit(value: &Value, field: &str) -> Result<usize> {
    let path = Path::Field(&Path::Root("policy"), field);
    match validate::budget(value, path)? {
        0 => Err(path.error("must be positive")),
        limit => Ok(limit),
    }
}
