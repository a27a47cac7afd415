//! What is wrong with a definition, and where.

use std::fmt;
use std::rc::Rc;

use crate::error::{Error, Raised, Result};
use crate::value::{Text, Value};

const CLASS: &str = "AgentValidationError";

#[derive(Clone, Copy)]
pub enum Code {
    InvalidValue,
    UnknownField,
    InvalidReference,
    InvalidExpression,
    DuplicateNode,
    UnknownNode,
    UnknownGraph,
    CyclicGraph,
    LimitExceeded,
    WorkerBinding,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidValue => "INVALID_VALUE",
            Self::UnknownField => "UNKNOWN_FIELD",
            Self::InvalidReference => "INVALID_REFERENCE",
            Self::InvalidExpression => "INVALID_EXPRESSION",
            Self::DuplicateNode => "DUPLICATE_NODE",
            Self::UnknownNode => "UNKNOWN_NODE",
            Self::UnknownGraph => "UNKNOWN_GRAPH",
            Self::CyclicGraph => "CYCLIC_GRAPH",
            Self::LimitExceeded => "LIMIT_EXCEEDED",
            Self::WorkerBinding => "WORKER_BINDING",
        }
    }
}

/// A place in the definition. It shares its parent, and becomes text only in an error.
#[derive(Clone, Default)]
pub struct Pointer(Option<Rc<(Pointer, Text)>>);

impl Pointer {
    pub fn to(segments: &[&str]) -> Self {
        segments.iter().fold(Self::default(), |pointer, &segment| pointer.child(segment))
    }

    pub fn child(&self, segment: impl Into<Text>) -> Self {
        Self(Some(Rc::new((self.clone(), segment.into()))))
    }

    pub fn parent(&self) -> Self {
        self.0.as_ref().map(|it| it.0.clone()).unwrap_or_default()
    }

    pub fn invalid(&self, message: impl Into<Text>) -> Error {
        self.error(Code::InvalidValue, message)
    }

    pub fn error(&self, code: Code, message: impl Into<Text>) -> Error {
        let (message, code) = (message.into(), Some(code.as_str().into()));
        Raised { class: CLASS, message, code, detail: object! { "path" => self.to_string() } }
            .into()
    }
}

/// As RFC 6901 writes it.
impl fmt::Display for Pointer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((parent, segment)) = self.0.as_deref() else { return Ok(()) };
        write!(formatter, "{parent}/{}", segment.replace('~', "~0").replace('/', "~1"))
    }
}

pub fn segments(path: &str) -> Vec<Text> {
    let unescaped = |segment: &str| segment.replace("~1", "/").replace("~0", "~").into();
    path.split('/').skip(1).map(unescaped).collect()
}

/// The `diagnostic` of an error, with the Graph and the leaf that its path names.
pub fn diagnostic(code: Value, path: &Text, message: Value) -> Value {
    let segments = segments(path);
    let (graph, leaf) = match segments.as_slice() {
        [graphs, graph, ..] if graphs == "graphs" => (Some(graph), None),
        [deployment, bindings, graph, rest @ ..]
            if deployment == "deployment" && bindings == "bindings" =>
        {
            (Some(graph), rest.first())
        }
        _ => (None, None),
    };
    object! {
        "code" => code, "path" => path, "message" => message, "graphId" =>? graph, "nodeId" =>? leaf,
    }
}

/// The diagnostic of one of our own problems, with its hint. Any other error stays one.
pub fn to_diagnostic(error: Error) -> Result<Value> {
    let Error::Raised(raised) = &error else { return Err(error) };
    let [path, node_id, hint] = raised.detail.fields(["path", "nodeId", "hint"])?;
    let Some(path) = path.as_text() else { return Err(error) };
    diagnostic(raised.code.clone().into(), &path, (&raised.message).into())
        .spread(&object! { "nodeId" =>? node_id, "hint" =>? hint })
}

/// Adds to a compile error the id that `source` gives the node at fault, valid or not.
pub fn naming_node(error: Error, source: &Value) -> Error {
    let path = error.detail("path").as_text().unwrap_or_default();
    match segments(&path).get(..4) {
        Some(node @ [graphs, _, nodes, _]) if graphs == "graphs" && nodes == "nodes" => {
            let id = source.own_path(&[node, &["id".into()]].concat()).unwrap_or_default();
            error.with_more_detail(object! { "nodeId" =>? id.as_text() })
        }
        _ => error,
    }
}
