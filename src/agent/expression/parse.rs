//! From JSON to an [`Expression`], with every reference checked against what is in scope.

use indexmap::IndexSet;

use super::{Condition, Expression, Map, Operation, Operator, Reference, Root};
use crate::agent::diagnostic::Code;
use crate::agent::source::Part;
use crate::error::Result;
use crate::value::{Text, Value};

/// What an expression may refer to, besides `config`.
#[derive(Clone, Copy)]
pub struct Visible<'a> {
    roots: &'a [Root],
    nodes: Option<&'a IndexSet<Text>>,
    is_in_map: bool,
}

impl<'a> Visible<'a> {
    pub fn roots(roots: &'a [Root]) -> Self {
        Self { roots, nodes: None, is_in_map: false }
    }

    pub fn input_and(nodes: &'a IndexSet<Text>) -> Self {
        Self { roots: &[Root::Input], nodes: Some(nodes), is_in_map: false }
    }

    pub fn condition(self, part: &Part) -> Result<Condition> {
        Ok(Condition { when: self.parse(part)?, at: part.at.clone() })
    }

    pub fn parse(self, part: &Part) -> Result<Expression> {
        match &part.value {
            Value::Array(_) => self.parse_all(&part.items("")?).map(Expression::Array),
            Value::Object(object) if object.contains_key("$literal") => {
                Ok(Expression::Constant(part.only(&["$literal"])?.field("$literal").value))
            }
            Value::Object(object) if object.contains_key("$ref") => self.reference(part),
            Value::Object(object) if object.contains_key("$map") => self.map(part),
            Value::Object(object) if object.contains_key("$op") => self.operation(part),
            Value::Object(_) => self.object(part),
            scalar => Ok(Expression::Constant(scalar.clone())),
        }
    }

    fn parse_all(self, parts: &[Part]) -> Result<Vec<Expression>> {
        parts.iter().map(|part| self.parse(part)).collect()
    }

    fn object(self, part: &Part) -> Result<Expression> {
        if let Some(key) = part.object()?.keys().find(|key| key.starts_with('$')) {
            return Err(
                part.invalid(format!("unknown expression {key}; use $literal for literal data"))
            );
        }
        let field = |(key, field): (Text, Part)| Ok((key, self.parse(&field)?));
        part.entries()?.into_iter().map(field).collect::<Result<_>>().map(Expression::Object)
    }

    fn reference(self, part: &Part) -> Result<Expression> {
        let written = part.only(&["$ref", "default"])?.field("$ref");
        let mut path = written.path()?;
        let refuse = |message| written.at.error(Code::InvalidReference, message);
        let first = path.remove(0);
        let root = match (first.as_str(), self.nodes) {
            ("nodes", Some(nodes)) => {
                let position = path.first().and_then(|id| nodes.get_index_of(id));
                let undeclared =
                    || refuse("node references must name a declared dependency".into());
                let root = Root::Node(position.ok_or_else(undeclared)?);
                path.remove(0);
                root
            }
            (name, _) => {
                self.root(name).ok_or_else(|| refuse(format!("unknown reference root {name}")))?
            }
        };
        let default = part.optional("default").map(|default| self.parse(&default)).transpose()?;
        let text = written.value.to_js_string()?;
        Ok(Expression::Reference(Box::new(Reference {
            root,
            path,
            default,
            text,
            at: part.at.clone(),
        })))
    }

    fn root(self, name: &str) -> Option<Root> {
        let listed = |root| self.roots.contains(&root).then_some(root);
        match name {
            "config" => Some(Root::Config),
            "input" => listed(Root::Input),
            "state" => listed(Root::State),
            "result" => listed(Root::Result),
            "termination" => listed(Root::Termination),
            "item" => self.is_in_map.then_some(Root::Item),
            "index" => self.is_in_map.then_some(Root::Index),
            _ => None,
        }
    }

    fn map(self, part: &Part) -> Result<Expression> {
        let map = part.only(&["$map"])?.field("$map");
        map.only(&["items", "value"])?;
        let (Some(items), Some(value)) = (map.optional("items"), map.optional("value")) else {
            return Err(part.invalid("$map requires items and value"));
        };
        let items = self.parse(&items)?;
        let value = Self { is_in_map: true, ..self }.parse(&value)?;
        Ok(Expression::Map(Box::new(Map { items, value, at: part.at.clone() })))
    }

    fn operation(self, part: &Part) -> Result<Expression> {
        let name = part.only(&["$op", "args"])?.field("$op").value.as_text();
        let arguments = part.field("args").items("").unwrap_or_default();
        let operator =
            name.and_then(|name| Operator::find(&name, arguments.len())).ok_or_else(|| {
                part.at.error(Code::InvalidExpression, "unknown operator or invalid argument count")
            })?;
        let arguments = self.parse_all(&arguments)?;
        Ok(Expression::Operation(Box::new(Operation { operator, arguments, at: part.at.clone() })))
    }
}
