//! The operators. Nothing is coerced.

use std::rc::Rc;

use crate::agent::diagnostic::Pointer;
use crate::error::Result;
use crate::value::{Object, Value};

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
}

impl Operator {
    /// The operator `name`, if it takes `count` arguments.
    pub fn find(name: &str, count: usize) -> Option<Self> {
        Some(match (name, count) {
            ("eq", 2) => Self::Equality(true),
            ("ne", 2) => Self::Equality(false),
            ("lt", 2) => Self::Compare(f64::lt),
            ("lte", 2) => Self::Compare(f64::le),
            ("gt", 2) => Self::Compare(f64::gt),
            ("gte", 2) => Self::Compare(f64::ge),
            ("add", 2) => Self::Arithmetic(|left, right| left + right),
            ("subtract", 2) => Self::Arithmetic(|left, right| left - right),
            ("and", 2) => Self::ShortCircuit(false),
            ("or", 2) => Self::ShortCircuit(true),
            ("not", 1) => Self::Not,
            ("length", 1) => Self::Length,
            ("isEmpty", 1) => Self::IsEmpty,
            ("first", 1) => Self::First,
            ("at", 2) => Self::At,
            ("dropFirst", 1) => Self::Edit(|at, list, _| Ok(Edit::DropFirst(array(at, &list)?))),
            ("append", 2) => {
                Self::Edit(|at, list, item| Ok(Edit::Extend(array(at, &list)?, vec![item].into())))
            }
            ("concat", 2) => {
                Self::Edit(|at, list, more| Ok(Edit::Extend(array(at, &list)?, array(at, &more)?)))
            }
            ("merge", 2) => {
                Self::Edit(|at, base, more| Ok(Edit::Merge(object(at, &base)?, object(at, &more)?)))
            }
            _ => return None,
        })
    }

    /// Applies the operator to arguments that are already evaluated.
    pub fn apply(self, at: &Pointer, left: Value, right: Value) -> Result<Value> {
        Ok(match self {
            Self::Equality(wanted) => (left.deep_equals(&right)? == wanted).into(),
            Self::Compare(holds) => holds(&number(at, &left)?, &number(at, &right)?).into(),
            Self::Arithmetic(compute) => {
                number(at, &compute(number(at, &left)?, number(at, &right)?).into())?.into()
            }
            // The first argument did not decide, or the second would not have been evaluated.
            Self::ShortCircuit(_) => boolean(at, &right)?.into(),
            Self::Not => (!boolean(at, &left)?).into(),
            Self::Length => match left.as_text() {
                Some(text) => text.utf16_len().into(),
                None => length(at, &left)?.into(),
            },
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
        })
    }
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
