//! Reading an array that the host passed, except for the items in it that are known already.

use std::rc::Rc;

use super::cache;
use super::host::ContextHost;
use super::item_info::ItemInfo;
use crate::error::Result;
use crate::value::{MAX_VALUES, Value};

/// Elements are read this many at a time, so that their snapshots reuse the same warm memory.
const BATCH: usize = 64;
/// The most text in all the batches together. One string can be referred to any number of times.
const MAX_TEXT_BYTES: usize = 512 << 20;

pub enum Element {
    /// An item that we handed out, and so a valid one.
    Known(Rc<ItemInfo>),
    /// The snapshot of anything else.
    New(Value),
}

impl Element {
    pub fn into_info(self, check: impl FnOnce(&Value) -> Result<()>) -> Result<Rc<ItemInfo>> {
        match self {
            Self::Known(info) => Ok(info),
            Self::New(item) => check(&item).and_then(|()| ItemInfo::of(&item)).map(Rc::new),
        }
    }
}

/// Gives a frozen copy of `array`, and what `convert` makes of each index and element of that.
pub fn read_elements<T>(
    host: &ContextHost,
    array: &Value,
    mut convert: impl FnMut(usize, Element) -> Result<T>,
) -> Result<(Value, Vec<T>)> {
    let copies = host.frozen_copy(array)?;
    let (mut converted, mut tally) = (Vec::new(), Tally::default());
    loop {
        let batch = read_batch(host, &copies, converted.len())?;
        let is_last = batch.len() < BATCH;
        for element in batch {
            if let Element::New(snapshot) = &element {
                tally.add(snapshot);
            }
            converted.push(convert(converted.len(), element)?);
        }
        if tally.values > MAX_VALUES || tally.text_bytes > MAX_TEXT_BYTES {
            return Err(Value::too_large());
        }
        if is_last {
            return Ok((copies, converted));
        }
    }
}

fn read_batch(host: &ContextHost, copies: &Value, start: usize) -> Result<Vec<Element>> {
    let read = |with_numbers| -> Result<_> {
        let outline = host.outline(copies, start, BATCH, with_numbers)?;
        Ok(outline.snapshot()?.items()?.unwrap_or_default())
    };
    let element = |outlined: &Value| match outlined.as_integer() {
        Some(number) => cache::item(number).map(Element::Known),
        None => Some(Element::New(outlined.clone())),
    };
    match read(true)?.iter().map(element).collect() {
        Some(elements) => Ok(elements),
        // The info on some item has left the cache.
        None => Ok(read(false)?.iter().cloned().map(Element::New).collect()),
    }
}

#[derive(Default)]
struct Tally {
    values: usize,
    text_bytes: usize,
}

impl Tally {
    fn add(&mut self, snapshot: &Value) {
        self.values += 1;
        match snapshot {
            Value::String(text) => self.text_bytes += text.len(),
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(object) => object.iter().for_each(|(key, field)| {
                self.text_bytes += key.len();
                self.add(field);
            }),
            _ => {}
        }
    }
}
