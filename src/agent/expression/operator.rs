//! The operators. Nothing is coerced.

use std::rc::Rc;

use super::budget::{Budget, too_large};
use crate::agent::diagnostic::Pointer;
use crate::error::Result;
use crate::value::{Object, Text, Value, json};

#[derive(Clone, Copy)]
pub enum Operator {
    /// `eq` when true, `ne` when false.
    Equality(bool),
    Compare(fn(&f64, &f64) -> bool),
    Arithmetic(fn(f64, f64) -> f64),
    /// `and` and `or`, with the first argument that decides the result.
    ShortCircuit(bool),
    Not,
    Length,
    IsEmpty,
    First,
    At,
    /// Gives its first argument with a change.
    Edit(fn(&Pointer, Value, Value) -> Result<Edit>),
    /// Evaluates only the branch that its first argument picks.
    If,
    Join,
    Contains,
    ParseJson,
    StringifyJson,
}

/// Each operator's name and number of arguments.
const OPERATORS: [(&str, usize, Operator); 26] = {
    use Operator as Op;
    [
        ("eq", 2, Op::Equality(true)),
        ("ne", 2, Op::Equality(false)),
        ("lt", 2, Op::Compare(f64::lt)),
        ("lte", 2, Op::Compare(f64::le)),
        ("gt", 2, Op::Compare(f64::gt)),
        ("gte", 2, Op::Compare(f64::ge)),
        ("add", 2, Op::Arithmetic(|left, right| left + right)),
        ("subtract", 2, Op::Arithmetic(|left, right| left - right)),
        ("multiply", 2, Op::Arithmetic(|left, right| left * right)),
        ("divide", 2, Op::Arithmetic(|left, right| left / right)),
        ("and", 2, Op::ShortCircuit(false)),
        ("or", 2, Op::ShortCircuit(true)),
        ("not", 1, Op::Not),
        ("if", 3, Op::If),
        ("length", 1, Op::Length),
        ("isEmpty", 1, Op::IsEmpty),
        ("first", 1, Op::First),
        ("at", 2, Op::At),
        ("dropFirst", 1, Op::Edit(Edit::drop_first)),
        ("append", 2, Op::Edit(|at, list, item| Edit::concat(at, list, array![item]))),
        ("concat", 2, Op::Edit(Edit::concat)),
        ("merge", 2, Op::Edit(Edit::merge)),
        ("join", 2, Op::Join),
        ("contains", 2, Op::Contains),
        ("parseJson", 1, Op::ParseJson),
        ("stringifyJson", 1, Op::StringifyJson),
    ]
};

impl Operator {
    /// The operator `name`, if it takes `count` arguments.
    pub fn find(name: &str, count: usize) -> Option<Self> {
        OPERATORS.iter().find(|it| (it.0, it.1) == (name, count)).map(|it| it.2)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        OPERATORS.iter().map(|it| it.0)
    }

    /// Applies the operator to arguments that are already evaluated.
    pub fn apply(self, at: &Pointer, left: Value, right: Value, budget: &Budget) -> Result<Value> {
        Ok(match self {
            Self::Equality(wanted) => (equals(at, &left, &right, budget)? == wanted).into(),
            Self::Compare(holds) => holds(&number(at, &left)?, &number(at, &right)?).into(),
            Self::Arithmetic(compute) => {
                number(at, &compute(number(at, &left)?, number(at, &right)?).into())?.into()
            }
            // The first argument did not decide, or the second would not have been evaluated.
            Self::ShortCircuit(_) => boolean(at, &right)?.into(),
            Self::Not => (!boolean(at, &left)?).into(),
            Self::Length => left.string_length()?.map_or_else(|| length(at, &left), Ok)?.into(),
            Self::IsEmpty => (length(at, &left)? == 0.0).into(),
            Self::First if length(at, &left)? == 0.0 => return Err(at.invalid("empty array")),
            Self::First => left.get("0")?,
            Self::At => {
                let (length, index) = (length(at, &left)?, number(at, &right)?);
                if index < 0.0 || index >= length || index.fract() != 0.0 {
                    return Err(at.invalid("array index out of bounds"));
                }
                left.get(&(index as u64).to_string())?
            }
            Self::Edit(prepare) => prepare(at, left, right)?.apply(),
            Self::If => right,
            Self::Join => {
                join(at, &array(at, &left)?, &string(at, &right, budget)?, budget)?.into()
            }
            Self::Contains => contains(at, &left, &right, budget)?.into(),
            Self::ParseJson => {
                let invalid = |json::SyntaxError { offset, is_too_large }| match is_too_large {
                    true => too_large(at),
                    false => at.invalid(format!("invalid JSON at byte {offset}")),
                };
                let parsed = json::parse(&string(at, &left, budget)?).map_err(invalid)?;
                budget.spend_on(&parsed, at).map(|()| parsed)?
            }
            Self::StringifyJson => json_text(at, &left, budget)?.into(),
        })
    }
}

/// Strings go in as they are, and anything else as its JSON.
fn join(at: &Pointer, items: &[Value], separator: &str, budget: &Budget) -> Result<String> {
    let mut joined = String::new();
    for (position, item) in items.iter().enumerate() {
        budget.spend_on_text(separator, at)?;
        joined += if position > 0 { separator } else { "" };
        joined += &if item.is_string() {
            string(at, item, budget)?
        } else {
            json_text(at, item, budget)?
        };
    }
    Ok(joined)
}

fn contains(at: &Pointer, whole: &Value, part: &Value, budget: &Budget) -> Result<bool> {
    if whole.is_string() {
        return Ok(string(at, whole, budget)?.contains(&*string(at, part, budget)?));
    }
    let items = array(at, whole)?;
    budget.spend(items.len(), at)?;
    items.iter().try_fold(false, |found, item| Ok(found || equals(at, item, part, budget)?))
}

fn equals(at: &Pointer, left: &Value, right: &Value, budget: &Budget) -> Result<bool> {
    left.deep_equals_within(right, &mut |values| budget.spend(values, at))
}

fn json_text(at: &Pointer, value: &Value, budget: &Budget) -> Result<Text> {
    let value = value.snapshot()?;
    budget.spend_on_all_text(&value, at)?;
    json::stringify(&value)?.ok_or_else(|| at.invalid("expected a value that JSON can hold"))
}

fn string(at: &Pointer, value: &Value, budget: &Budget) -> Result<Text> {
    let text = value.as_text().ok_or_else(|| at.invalid("expected a string"))?;
    budget.spend_on_text(&text, at).map(|()| text)
}

/// A checked change to an array or object. Applying it copies the original only if somebody else
/// still holds it, so a Loop that appends to its state does not copy the list each time.
pub enum Edit {
    Replace(Value),
    DropFirst(Rc<Vec<Value>>),
    Extend(Rc<Vec<Value>>, Rc<Vec<Value>>),
    Merge(Rc<Object>, Rc<Object>),
}

impl Edit {
    fn drop_first(at: &Pointer, list: Value, _: Value) -> Result<Self> {
        Ok(Self::DropFirst(array(at, &list)?))
    }

    fn concat(at: &Pointer, list: Value, more: Value) -> Result<Self> {
        Ok(Self::Extend(array(at, &list)?, array(at, &more)?))
    }

    fn merge(at: &Pointer, base: Value, more: Value) -> Result<Self> {
        Ok(Self::Merge(object(at, &base)?, object(at, &more)?))
    }

    pub fn apply(self) -> Value {
        match self {
            Self::Replace(value) => value,
            Self::DropFirst(list) => {
                let mut list = Rc::unwrap_or_clone(list);
                list.drain(..list.len().min(1));
                list.into()
            }
            Self::Extend(mut list, more) => {
                Rc::make_mut(&mut list).extend(more.iter().cloned());
                Value::Array(list)
            }
            Self::Merge(base, more) => {
                let mut merged = Rc::unwrap_or_clone(base);
                merged.extend(more.iter().cloned());
                merged.into()
            }
        }
    }
}

pub fn boolean(at: &Pointer, value: &Value) -> Result<bool> {
    value.as_bool().ok_or_else(|| at.invalid("condition must return a boolean"))
}

fn number(at: &Pointer, value: &Value) -> Result<f64> {
    value.as_finite().ok_or_else(|| at.invalid("expected a finite number"))
}

const EXPECTED_ARRAY: &str = "expected an array";

pub fn array(at: &Pointer, value: &Value) -> Result<Rc<Vec<Value>>> {
    value.items()?.ok_or_else(|| at.invalid(EXPECTED_ARRAY))
}

/// An array's length, found without reading its elements.
fn length(at: &Pointer, value: &Value) -> Result<f64> {
    let length = value.is_array().then(|| value.get("length")).transpose()?;
    length.and_then(|length| length.as_number()).ok_or_else(|| at.invalid(EXPECTED_ARRAY))
}

fn object(at: &Pointer, value: &Value) -> Result<Rc<Object>> {
    value.entries()?.ok_or_else(|| at.invalid("expected an object"))
}
