//! A call whose arguments are streamed as values at JSON paths, as Vertex AI does on request.

use std::rc::Rc;

use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::infer::check::REPLY;
use crate::workers::infer::providers::completion::list_if_any;

/// Far deeper than any tool's arguments, and shallow enough to recurse over.
const MAX_PATH_LENGTH: usize = 128;

pub struct PartialCall {
    /// The part that named the function, with its signature.
    opening: Value,
    pieces: Vec<(Text, Piece)>,
}

enum Piece {
    Text(String),
    Other(Value),
}

impl PartialCall {
    pub fn new(opening: Value) -> Self {
        Self { opening, pieces: Vec::new() }
    }

    /// Takes the `partialArgs` of a part. A string goes on for as long as its path stays the same.
    pub fn extend(&mut self, arguments: &Value) -> Result<()> {
        for argument in list_if_any(arguments, "partialArgs")?.iter() {
            let keys = ["jsonPath", "stringValue", "numberValue", "boolValue"];
            let [path, text, number, flag] = REPLY.fields(argument, "partial argument", keys)?;
            let path = REPLY.text(&path, "jsonPath")?;
            match (text.as_text(), self.pieces.last_mut()) {
                (Some(more), Some((last, Piece::Text(text)))) if *last == path => {
                    text.push_str(&more)
                }
                (Some(text), _) => self.pieces.push((path, Piece::Text(text.to_string()))),
                (None, _) => {
                    let value = number.present().or(flag.present()).cloned();
                    self.pieces.push((path, Piece::Other(value.unwrap_or(Value::Null))));
                }
            }
        }
        Ok(())
    }

    /// The part as a whole reply would have it.
    pub fn close(self) -> Result<Value> {
        let [id, name, arguments] =
            self.opening.get("functionCall")?.fields(["id", "name", "args"])?;
        let mut arguments = arguments.present().cloned().unwrap_or(object! {});
        for (path, piece) in self.pieces {
            let place = steps(&path).and_then(|steps| steps.iter().try_fold(&mut arguments, enter));
            *place.ok_or_else(|| REPLY.error("Invalid path in streamed tool arguments"))? =
                match piece {
                    Piece::Text(text) => text.into(),
                    Piece::Other(value) => value,
                };
        }
        let call = object! { "id" =>? id, "name" => name, "args" => arguments };
        self.opening.spread(&object! { "functionCall" => call })
    }
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// Reads `$.a[0]['b c']`.
fn steps(path: &str) -> Option<Vec<Step<'_>>> {
    let (mut rest, mut steps) = (path.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() && steps.len() < MAX_PATH_LENGTH {
        let (step, after) = if let Some(dotted) = rest.strip_prefix('.') {
            let (key, after) = dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()));
            (Step::Key(key), after)
        } else if let Some((quoted, end)) = [("['", "']"), ("[\"", "\"]")]
            .iter()
            .find_map(|(start, end)| Some((rest.strip_prefix(start)?, end)))
        {
            quoted.split_once(end).map(|(key, after)| (Step::Key(key), after))?
        } else {
            let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
            (Step::Index(index.parse().ok()?), after)
        };
        steps.push(step);
        rest = after;
    }
    rest.is_empty().then_some(steps)
}

/// The place one step inside `value`, which is made if it is the next to be filled.
fn enter<'a>(value: &'a mut Value, step: &Step) -> Option<&'a mut Value> {
    if value.is_undefined() {
        *value = if matches!(step, Step::Key(_)) {
            object! {}
        } else {
            array![]
        };
    }
    match (value, step) {
        (Value::Object(object), Step::Key(key)) => {
            let object = Rc::make_mut(object);
            if !object.contains_key(key) {
                object.insert(*key, ());
            }
            object.get_mut(key)
        }
        (Value::Array(items), Step::Index(index)) => {
            let items = Rc::make_mut(items);
            items.extend((*index == items.len()).then_some(Value::Undefined));
            items.get_mut(*index)
        }
        _ => None,
    }
}
