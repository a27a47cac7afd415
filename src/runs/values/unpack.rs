//! Undoing the packing. Values that share a piece share its memory.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{MARK, Weight, name_of};
use crate::error::Result;
use crate::runs::damaged;
use crate::runs::storage::{PieceName, Storage};
use crate::value::{MAX_CHARACTERS, MAX_VALUES, MAX_WRAPPED_DEPTH, Object, Text, Value, json};

const PIECES_AT_ONCE: usize = 1024;
/// A level of a value takes a few steps: to its piece, through its joins, and to a slice.
const MAX_STEPS: usize = 8 * MAX_WRAPPED_DEPTH;

#[derive(Default)]
pub struct Unpacker {
    /// Pieces that were read, and are still packed.
    fetched: FxHashMap<PieceName, Value>,
    unpacked: FxHashMap<PieceName, Value>,
    weight: Weight,
}

impl Unpacker {
    /// Replaces each of `values` by what it stands for.
    pub async fn unpack(&mut self, storage: &dyn Storage, values: Vec<&mut Value>) -> Result<()> {
        if self.weight.is_excessive() {
            self.unpacked.clear();
        }
        let (mut asked, mut wanted) = (FxHashSet::default(), Vec::new());
        values.iter().for_each(|value| add_references(value, &mut wanted));
        loop {
            wanted.retain(|name| !self.unpacked.contains_key(name) && asked.insert(*name));
            if wanted.is_empty() {
                break;
            }
            for names in std::mem::take(&mut wanted).chunks(PIECES_AT_ONCE) {
                for (name, text) in storage.pieces(names.to_vec()).await? {
                    let piece = json::parse_stored(&text).filter(|_| name_of(&text) == name);
                    let piece = piece.ok_or_else(damaged)?;
                    add_references(&piece, &mut wanted);
                    self.weight.bytes += text.len();
                    self.fetched.insert(name, piece);
                }
            }
        }
        for value in values {
            *value = self.value(value, MAX_STEPS).ok_or_else(damaged)?;
        }
        Ok(())
    }

    fn value(&mut self, packed: &Value, steps: usize) -> Option<Value> {
        let steps = steps.checked_sub(1)?;
        Some(match packed {
            Value::String(text) => match text.strip_prefix(MARK) {
                None => packed.clone(),
                Some(rest) if rest.starts_with(MARK) => rest.into(),
                Some(_) => self.piece(name_in(text)?, steps)?,
            },
            Value::Array(items) => {
                let is_join = matches!(items.first(), Some(Value::String(it)) if it == MARK);
                let items = items.iter().skip(is_join.into()).map(|it| self.value(it, steps));
                let items = items.collect::<Option<Vec<_>>>()?;
                if is_join { self.join(&items)? } else { items.into() }
            }
            Value::Object(object) => {
                let fields =
                    object.iter().map(|(key, it)| Some((key.clone(), self.value(it, steps)?)));
                Object::from_distinct(fields.collect::<Option<_>>()?).into()
            }
            _ => packed.clone(),
        })
    }

    fn piece(&mut self, name: PieceName, steps: usize) -> Option<Value> {
        if let Some(packed) = self.fetched.remove(&name) {
            let value = self.value(&packed, steps)?;
            self.unpacked.insert(name, value);
        }
        self.unpacked.get(&name).cloned()
    }

    /// A few joins of joins could describe more than any memory holds.
    fn join(&mut self, parts: &[Value]) -> Option<Value> {
        let (joined, bytes) = match parts.first()? {
            Value::String(_) => {
                let texts = parts.iter().map(Value::as_text).collect::<Option<Vec<Text>>>()?;
                let bytes = texts.iter().map(|it| it.len()).sum();
                ((bytes <= 4 * MAX_CHARACTERS).then(|| texts.join("").into())?, bytes)
            }
            Value::Array(_) => {
                let lists = parts.iter().map(|it| it.items().ok()?).collect::<Option<Vec<_>>>()?;
                let count = lists.iter().map(|it| it.len()).sum::<usize>();
                let items = || lists.iter().flat_map(|it| it.iter()).collect();
                ((count <= MAX_VALUES).then(items)?, count * size_of::<Value>())
            }
            _ => {
                let objects = parts.iter().map(|it| it.entries().ok()?);
                let objects = objects.collect::<Option<Vec<Rc<Object>>>>()?;
                let count = objects.iter().map(|it| it.len()).sum::<usize>();
                let fields =
                    || objects.iter().flat_map(|it| it.iter().cloned()).collect::<Object>();
                ((count <= MAX_VALUES).then(fields)?.into(), count * size_of::<(Text, Value)>())
            }
        };
        self.weight.bytes += bytes;
        Some(joined)
    }
}

fn name_in(reference: &str) -> Option<PieceName> {
    PieceName::from_str_radix(reference.strip_prefix(MARK)?, 16).ok()
}

fn add_references(packed: &Value, names: &mut Vec<PieceName>) {
    match packed {
        Value::String(text) => names.extend(name_in(text)),
        Value::Array(items) => items.iter().for_each(|item| add_references(item, names)),
        Value::Object(object) => object.values().for_each(|field| add_references(field, names)),
        _ => {}
    }
}
