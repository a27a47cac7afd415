//! The expression language. Expressions are pure: they read their roots, and make a new value.

mod budget;
mod evaluate;
mod filter_values;
mod formula;
mod operator;
mod parse;

pub use budget::{measure, too_large};
pub use evaluate::{Element, Evaluator, Purpose, Roots};
pub use filter_values::guard_filter_values;
pub use operator::{Edit, Operator, array, boolean};
pub use parse::Visible;

use super::diagnostic::Pointer;
use crate::value::{Text, Value};

pub enum Expression {
    Constant(Value),
    Array(Vec<Expression>),
    Object(Vec<(Text, Expression)>),
    Reference(Box<Reference>),
    Map(Box<Map>),
    /// Keeps the items for which `value` is true.
    Filter(Box<Map>),
    Operation(Box<Operation>),
}

pub struct Reference {
    pub root: Root,
    /// What follows the root.
    pub path: Vec<Text>,
    pub default: Option<Expression>,
    /// The whole path, as written.
    pub text: Text,
    /// Whether it stands for one value of a filter, and so may not give an object.
    pub is_filter_value: bool,
    pub at: Pointer,
}

pub struct Map {
    pub items: Expression,
    pub value: Expression,
    pub at: Pointer,
}

pub struct Operation {
    pub name: Text,
    pub operator: Operator,
    pub arguments: Vec<Expression>,
    /// As for a [`Reference`].
    pub is_filter_value: bool,
    pub at: Pointer,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root {
    Config,
    Input,
    /// In a node's input, a position in its `dependsOn`. In a Graph's output, one in the Graph.
    Node(usize),
    State,
    Result,
    Termination,
    Item,
    Index,
}

impl Expression {
    /// The root of every reference, whether or not it would be evaluated.
    pub fn roots(&self) -> Vec<Root> {
        let (mut roots, mut pending) = (Vec::new(), vec![self]);
        while let Some(expression) = pending.pop() {
            match expression {
                Self::Constant(_) => {}
                Self::Array(items) => pending.extend(items),
                Self::Object(fields) => pending.extend(fields.iter().map(|(_, field)| field)),
                Self::Map(map) | Self::Filter(map) => pending.extend([&map.items, &map.value]),
                Self::Operation(operation) => pending.extend(&operation.arguments),
                Self::Reference(reference) => {
                    roots.push(reference.root);
                    pending.extend(&reference.default);
                }
            }
        }
        roots
    }
}

/// An expression that must give a boolean, and the place to blame when it does not.
pub struct Condition {
    pub when: Expression,
    pub at: Pointer,
}
