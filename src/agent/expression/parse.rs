//! From JSON to an [`Expression`], with every reference checked against what is in scope.

use indexmap::IndexSet;

use super::{Condition, Expression, Map, Operation, Operator, Reference, Root};
use crate::agent::diagnostic::Code;
use crate::agent::source::Part;
use crate::error::Result;
use crate::value::{Text, Value};

/// The keys that make an object special. The first that it has decides which form it is.
const FORMS: [&str; 6] = ["$literal", "$ref", "$map", "$op", "$filter", "$template"];

const ROOTS: [(&str, Root); 7] = [
    ("config", Root::Config),
    ("input", Root::Input),
    ("state", Root::State),
    ("result", Root::Result),
    ("termination", Root::Termination),
    ("item", Root::Item),
    ("index", Root::Index),
];

/// What an expression may refer to, besides `config`.
#[derive(Clone, Copy)]
pub struct Visible<'a> {
    roots: &'a [Root],
    nodes: Option<&'a IndexSet<Text>>,
    has_element: bool,
}

impl<'a> Visible<'a> {
    pub const fn roots(roots: &'a [Root]) -> Self {
        Self { roots, nodes: None, has_element: false }
    }

    pub fn input_and(nodes: &'a IndexSet<Text>) -> Self {
        Self { roots: &[Root::Input], nodes: Some(nodes), has_element: false }
    }

    /// The same, and `item` and `index`.
    pub fn with_element(self) -> Self {
        Self { has_element: true, ..self }
    }

    pub fn condition(self, part: &Part) -> Result<Condition> {
        Ok(Condition { when: self.parse(part)?, at: part.at.clone() })
    }

    /// The expression in the field `key`, which must be there.
    pub fn required(self, owner: &Part, key: &str) -> Result<Expression> {
        owner.report.recover(owner.required(key, &format!("{key} is required")))?;
        self.parse(&owner.field(key))
    }

    pub fn parse(self, part: &Part) -> Result<Expression> {
        let parsed = match &part.value {
            Value::Array(_) => self.parse_all(&part.items("")?).map(Expression::Array),
            Value::Object(object) => match FORMS.into_iter().find(|form| object.contains_key(form))
            {
                Some("$literal") => part
                    .only(&["$literal"])
                    .map(|it| Expression::Constant(it.field("$literal").value)),
                Some("$ref") => self.reference(part),
                Some("$map") => self.over_items(part, "$map", "value").map(Expression::Map),
                Some("$filter") => self.over_items(part, "$filter", "when").map(Expression::Filter),
                Some("$op") => self.operation(part),
                Some(_) => self.template(part),
                None => self.object(part),
            },
            scalar => Ok(Expression::Constant(scalar.clone())),
        };
        Ok(part.report.recover(parsed)?.unwrap_or(Expression::Constant(Value::Null)))
    }

    fn parse_all(self, parts: &[Part]) -> Result<Vec<Expression>> {
        parts.iter().map(|part| self.parse(part)).collect()
    }

    fn object(self, part: &Part) -> Result<Expression> {
        let field = |(key, field): (Text, Part)| {
            if key.starts_with('$') {
                let problem = format!("unknown expression {key}; use $literal for literal data");
                return Err(part.report.hinted(part.invalid(problem), &key, FORMS));
            }
            Ok((key, self.parse(&field)?))
        };
        part.entries()?.into_iter().map(field).collect::<Result<_>>().map(Expression::Object)
    }

    fn reference(self, part: &Part) -> Result<Expression> {
        let mut reference = self.path(&part.only(&["$ref", "default"])?.field("$ref"))?;
        reference.default = part.parse_optional("default", |default| self.parse(default))?;
        reference.at = part.at.clone();
        Ok(Expression::Reference(reference))
    }

    fn path(self, written: &Part) -> Result<Box<Reference>> {
        let mut path = written.path()?;
        let first = path.remove(0);
        let root = match self.nodes.filter(|_| first == "nodes") {
            Some(nodes) => {
                let id = if path.is_empty() { Text::default() } else { path.remove(0) };
                let problem = || "node references must name a declared dependency".into();
                Root::Node(written.lookup(nodes, &id, Code::InvalidReference, problem)?)
            }
            None => self.root(&first, written)?,
        };
        let (text, at) = (written.value.to_js_string()?, written.at.clone());
        Ok(Box::new(Reference { root, path, default: None, text, is_filter_value: false, at }))
    }

    fn root(self, name: &str, written: &Part) -> Result<Root> {
        let visible = ROOTS.into_iter().filter(|(_, root)| match root {
            Root::Config => true,
            Root::Item | Root::Index => self.has_element,
            _ => self.roots.contains(root),
        });
        visible.clone().find(|(it, _)| *it == name).map(|(_, root)| root).ok_or_else(|| {
            let problem =
                written.at.error(Code::InvalidReference, format!("unknown reference root {name}"));
            written.report.hinted(
                problem,
                name,
                visible.map(|(it, _)| it).chain(self.nodes.map(|_| "nodes")),
            )
        })
    }

    /// `$map` and `$filter`: `items`, and the expression `body` for each of them.
    fn over_items(self, part: &Part, form: &str, body: &str) -> Result<Box<Map>> {
        let fields = part.only(&[form])?.field(form);
        fields.only(&["items", body])?;
        let (Some(items), Some(each)) = (fields.optional("items"), fields.optional(body)) else {
            return Err(part.invalid(format!("{form} requires items and {body}")));
        };
        let (items, value) = (self.parse(&items)?, self.with_element().parse(&each)?);
        Ok(Box::new(Map { items, value, at: part.at.clone() }))
    }

    fn operation(self, part: &Part) -> Result<Expression> {
        let name = part.only(&["$op", "args"])?.field("$op").value.as_text().unwrap_or_default();
        let arguments = part.field("args").items("").unwrap_or_default();
        let operator = Operator::find(&name, arguments.len()).ok_or_else(|| {
            let problem = part
                .at
                .error(Code::InvalidExpression, "unknown operator or invalid argument count");
            let is_known = Operator::names().any(|it| name == it);
            part.report.hinted(problem, &name, Operator::names().filter(|_| !is_known))
        })?;
        let arguments = self.parse_all(&arguments)?;
        let operation =
            Operation { name, operator, arguments, is_filter_value: false, at: part.at.clone() };
        Ok(Expression::Operation(Box::new(operation)))
    }

    /// Text with `${path}` in it. It becomes a `join` of its pieces.
    fn template(self, part: &Part) -> Result<Expression> {
        let field = part.only(&["$template"])?.field("$template");
        let text = field.value.as_text().ok_or_else(|| field.invalid("expected a string"))?;
        let literal = |text: &str| Expression::Constant(text.into());
        let (mut pieces, mut rest) = (Vec::new(), text.as_str());
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                pieces.extend([literal(before), literal("${")]);
                rest = after;
                continue;
            }
            let unclosed = || field.invalid("a ${ is not closed; write $${ for the text itself");
            let path;
            (path, rest) = after.split_once('}').ok_or_else(unclosed)?;
            pieces.extend([literal(before), Expression::Reference(self.path(&field.with(path))?)]);
        }
        pieces.push(literal(rest));
        let arguments = vec![Expression::Array(pieces), literal("")];
        Ok(Expression::Operation(Box::new(Operation {
            name: "join".into(),
            operator: Operator::Join,
            arguments,
            is_filter_value: false,
            at: part.at.clone(),
        })))
    }
}
