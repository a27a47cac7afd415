//! A request's `filter`, as data that any thread may hold.

use super::invalid;
use crate::error::Result;
use crate::value::Value;
use crate::workers::memory::sections::Section;

const MAX_CONDITIONS: usize = 64;
const MAX_CHOICES: usize = 10_000;

/// Conditions that must all hold.
#[derive(Clone)]
pub struct Filter {
    pub section: Section,
    pub conditions: Vec<(Field, Vec<Test>)>,
}

#[derive(Clone, PartialEq)]
pub enum Field {
    Id,
    Key,
    /// The name is the inside of a `Text`.
    Metadata(String),
}

#[derive(Clone)]
pub enum Test {
    /// SQL's `=`, `>`, `>=`, `<` or `<=`. Numbers compare only with numbers, and strings with strings.
    Compare(&'static str, Scalar),
    In(Vec<Scalar>),
}

/// The variants are in the order in which they sort. No two types compare equal.
#[derive(Clone)]
pub enum Scalar {
    Number(f64),
    /// The inside of a `Text` for metadata, which keeps lone surrogates, and otherwise UTF-8.
    String(String),
    Null,
    Bool(bool),
}

impl Scalar {
    /// Of a metadata field. Anything else counts as missing.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::Null),
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            Value::Number(_) => value.as_finite().map(Self::Number),
            _ => value.as_text().map(|text| Self::String(text.as_str().into())),
        }
    }
}

impl Field {
    pub fn named(name: &str) -> Self {
        match name {
            "id" => Self::Id,
            "key" => Self::Key,
            _ => Self::Metadata(name.strip_prefix("metadata.").unwrap_or(name).into()),
        }
    }
}

impl Test {
    pub fn operands(&self) -> &[Scalar] {
        match self {
            Self::Compare(_, operand) => std::slice::from_ref(operand),
            Self::In(choices) => choices,
        }
    }
}

impl Filter {
    pub fn parse(filter: &Value) -> Result<Self> {
        let entries = filter.present().map_or(Ok(Some(Default::default())), Value::entries)?;
        let entries = entries.ok_or_else(|| invalid("filter must be an object"))?;
        // A Map, or a promise that was not awaited, has no entries and would match everything.
        if entries.is_empty() && filter.is_object() && !filter.is_plain_object() {
            return Err(invalid("filter must be a plain object").into());
        }
        if entries.len() > MAX_CONDITIONS {
            return Err(invalid("A filter has at most 64 fields").into());
        }
        let (mut conditions, mut choices) = (Vec::new(), 0);
        for (name, wanted) in entries.iter() {
            // These scope a search, so a value from a user must not be able to widen them.
            if matches!(name.as_str(), "key" | "namespace" | "kind") && !wanted.is_string() {
                return Err(invalid("SQL filter supports string key, namespace and kind").into());
            }
            let field = Field::named(name);
            let tests = if let Field::Metadata(_) = field {
                tests_of(wanted)?
            } else {
                let text = wanted.as_text().ok_or_else(|| invalid("id must be a string"))?;
                vec![Test::Compare("=", Scalar::String(text.to_utf8().into()))]
            };
            choices += tests.iter().map(|test| test.operands().len()).sum::<usize>();
            conditions.push((field, tests));
        }
        if choices > MAX_CHOICES {
            return Err(invalid("A filter has at most 10000 values").into());
        }
        Ok(Self { section: Section::asked_by(filter), conditions })
    }
}

fn tests_of(wanted: &Value) -> Result<Vec<Test>> {
    let unsupported =
        || invalid("A filter value is a JSON scalar, or an object of gt, gte, lt, lte and in");
    let scalar = |value: &Value| Scalar::of(value).ok_or_else(unsupported);
    let Some(tests) = wanted.entries()?.filter(|tests| !tests.is_empty()) else {
        return Ok(vec![Test::Compare("=", scalar(wanted)?)]);
    };
    let test = |name: &str, operand: &Value| {
        let operator = match name {
            "gt" => ">",
            "gte" => ">=",
            "lt" => "<",
            "lte" => "<=",
            "in" => {
                let choices = operand.items()?.ok_or_else(unsupported)?;
                return Ok(Test::In(choices.iter().map(scalar).collect::<Result<_, _>>()?));
            }
            _ => return Err(unsupported().into()),
        };
        Ok(Test::Compare(operator, scalar(operand)?))
    };
    tests.iter().map(|(name, operand)| test(name, operand)).collect()
}
