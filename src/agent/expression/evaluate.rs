//! Evaluating expressions.
//!
//! A `$ref` gives a copy, so that no Worker can change what another sees. Data that we own cannot
//! change and is shared instead, and a host's value is copied only if it outlives the evaluation.

use super::budget::{Budget, measure};
use super::operator::{array, boolean};
use super::{Condition, Edit, Expression, Map, Operation, Operator, Reference, Root};
use crate::agent::diagnostic::Pointer;
use crate::error::Result;
use crate::value::{MAX_VALUES, Object, Text, Value};
use crate::workers::memory::REFUSED_FILTER_VALUE;

/// The values that references start from.
pub trait Roots {
    /// What lies at `path` below `root`, not copied: `undefined` if nothing does, and `None` if
    /// the root is a node that was skipped.
    fn read(&self, root: Root, path: &[Text]) -> Result<Option<Value>>;
}

/// What will become of a value, which decides how much of it must be copied.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It is looked at now, and dropped.
    Inspect,
    /// It is kept within the run.
    Keep,
    /// It goes to a built-in Worker that does not mind its being frozen.
    Lend,
    /// It goes to the host, which may change it.
    HandOut,
}

/// Evaluates expressions, within one budget for the size of all that they make.
pub struct Evaluator<'a, R> {
    roots: &'a R,
    config: &'a Value,
    budget: Budget,
}

/// The `item` and `index` of the innermost `$map`, `$filter` or `forEach`.
pub type Element<'a> = Option<(&'a Value, usize)>;

impl<'a, R: Roots> Evaluator<'a, R> {
    pub fn new(roots: &'a R, config: &'a Value) -> Self {
        Self { roots, config, budget: Budget::default() }
    }

    /// How many values have been made, counting a shared one each time that it appears.
    pub fn made(&self) -> usize {
        self.budget.spent()
    }

    pub fn holds(&self, condition: &Condition) -> Result<bool> {
        boolean(&condition.at, &self.value(&condition.when, Purpose::Inspect, None)?)
    }

    pub fn evaluate(&self, expression: &Expression, purpose: Purpose) -> Result<Value> {
        match self.part_of_state(expression)? {
            Some(part) if purpose == Purpose::Keep => Ok(part),
            _ => self.value(expression, purpose, None),
        }
    }

    /// Evaluates the new value of the state's `key`. If that is the old one with a change, this
    /// takes no longer than the change does, and leaves making it until the old one is dropped.
    pub fn assignment(&self, key: &Text, expression: &Expression) -> Result<Edit> {
        if let Expression::Operation(operation) = expression
            && let Operator::Edit(prepare) = operation.operator
            && let [first @ Expression::Reference(reference), rest @ ..] = &operation.arguments[..]
            && reference.path == std::slice::from_ref(key)
            && let Some(old) = self.part_of_state(first)?
        {
            let change = rest.first().map(|it| self.value(it, Purpose::Keep, None)).transpose()?;
            return prepare(&operation.at, old, change.unwrap_or_default());
        }
        self.value(expression, Purpose::Keep, None).map(Edit::Replace)
    }

    /// The state is already private and within the limits, so a part of it needs no look.
    fn part_of_state(&self, expression: &Expression) -> Result<Option<Value>> {
        match expression {
            Expression::Reference(reference) if reference.root == Root::State => {
                Ok(self.roots.read(Root::State, &reference.path)?.filter(Value::is_defined))
            }
            _ => Ok(None),
        }
    }

    pub fn value(
        &self,
        expression: &Expression,
        purpose: Purpose,
        element: Element,
    ) -> Result<Value> {
        self.budget.note(1);
        match expression {
            Expression::Constant(value) => {
                self.budget.note(measure(value, MAX_VALUES).unwrap_or(MAX_VALUES));
                Ok(value.clone())
            }
            // Loops, since collecting results would not know how much room to make.
            Expression::Array(items) => {
                let mut values = Vec::with_capacity(items.len());
                for item in items {
                    values.push(self.value(item, purpose, element)?);
                }
                Ok(values.into())
            }
            Expression::Object(fields) => {
                let mut entries = Vec::with_capacity(fields.len());
                for (key, field) in fields {
                    entries.push((key.clone(), self.value(field, purpose, element)?));
                }
                Ok(Object::from_distinct(entries).into())
            }
            Expression::Reference(reference) => self.reference(reference, purpose, element),
            Expression::Map(map) => self.map(map, purpose, element),
            Expression::Filter(filter) => self.filter(filter, purpose, element),
            Expression::Operation(operation) => self.operation(operation, purpose, element),
        }
    }

    fn reference(
        &self,
        reference: &Reference,
        purpose: Purpose,
        element: Element,
    ) -> Result<Value> {
        let Reference { root, path, default, text, is_filter_value, at } = reference;
        let found = match (root, element) {
            (Root::Config, _) => Some(self.config.own_path(path)?),
            (Root::Item, Some((item, _))) => Some(item.own_path(path)?),
            (Root::Index, Some((_, index))) => Some(Value::from(index).own_path(path)?),
            _ => self.roots.read(*root, path)?,
        };
        match (found, default) {
            (Some(value), _) if *is_filter_value && value.is_object() => {
                Ok(REFUSED_FILTER_VALUE.into())
            }
            (Some(value), _) if value.is_defined() => {
                self.secured(value, purpose, matches!(root, Root::State | Root::Config), at)
            }
            (_, Some(default)) => self.value(default, purpose, element),
            (None, None) => Ok(Value::Null),
            (Some(_), None) => {
                let reason = self.why_unanswered(*root).unwrap_or_default();
                Err(at.invalid(format!("missing reference {text}{reason}")))
            }
        }
    }

    /// Words to follow a reference that is missing because an agent node ended without an answer.
    fn why_unanswered(&self, root: Root) -> Option<String> {
        let read = |path: &[Text]| self.roots.read(root, path).ok()??.as_text();
        matches!(root, Root::Node(_)).then(|| read(&["stopReason".into()]))??;
        read(&["error".into(), "message".into()]).map(|problem| format!(". {problem}"))
    }

    /// Makes a value that was read fit for `purpose`.
    fn secured(
        &self,
        value: Value,
        purpose: Purpose,
        is_private: bool,
        at: &Pointer,
    ) -> Result<Value> {
        if purpose == Purpose::Inspect {
            return Ok(value);
        }
        if !matches!(value, Value::Array(_) | Value::Object(_) | Value::Host(_)) {
            return self.budget.spend(0, at).map(|()| value);
        }
        self.budget.spend_on(&value, at)?;
        if purpose == Purpose::Keep && is_private {
            return Ok(value);
        }
        let (copy, members) = value.copied_for_reference(purpose != Purpose::HandOut)?;
        self.budget.spend(members, at).map(|()| copy)
    }

    fn map(&self, map: &Map, purpose: Purpose, outer: Element) -> Result<Value> {
        let items = array(&map.at, &self.value(&map.items, Purpose::Inspect, outer)?)?;
        let each = |(index, item)| {
            self.budget.spend(1, &map.at)?;
            self.value(&map.value, purpose, Some((item, index)))
        };
        items.iter().enumerate().map(each).collect()
    }

    fn filter(&self, filter: &Map, purpose: Purpose, outer: Element) -> Result<Value> {
        let Map { items, value: test, at } = filter;
        let mut kept = Vec::new();
        for (index, item) in
            array(at, &self.value(items, Purpose::Inspect, outer)?)?.iter().enumerate()
        {
            self.budget.spend(1, at)?;
            if boolean(at, &self.value(test, Purpose::Inspect, Some((item, index)))?)? {
                kept.push(self.secured(item.clone(), purpose, false, at)?);
            }
        }
        Ok(kept.into())
    }

    fn operation(
        &self,
        operation: &Operation,
        purpose: Purpose,
        element: Element,
    ) -> Result<Value> {
        let Operation { operator, arguments, at, .. } = operation;
        let of_arguments = match operator {
            // Copies are compared, in which a class instance has become a plain object.
            Operator::Equality(_) | Operator::Contains => Purpose::Keep,
            // Counting the arguments is what keeps repeated joining within the budget.
            Operator::Edit(_) if purpose == Purpose::Inspect => Purpose::Keep,
            Operator::Edit(_) => purpose,
            _ => Purpose::Inspect,
        };
        let left = self.value(&arguments[0], of_arguments, element)?;
        let right = match operator {
            Operator::ShortCircuit(decisive) if boolean(at, &left)? == *decisive => {
                return Ok(left);
            }
            Operator::If => {
                self.value(&arguments[if boolean(at, &left)? { 1 } else { 2 }], purpose, element)?
            }
            _ => arguments
                .get(1)
                .map_or(Ok(Value::Undefined), |it| self.value(it, of_arguments, element))?,
        };
        let result = operator.apply(at, left, right, &self.budget)?;
        match operator {
            _ if operation.is_filter_value && result.is_object() => Ok(REFUSED_FILTER_VALUE.into()),
            Operator::First | Operator::At => self.secured(result, purpose, false, at),
            _ => Ok(result),
        }
    }
}
