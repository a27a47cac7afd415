//! The format of values on the tape. `js/bridge/tape.ts` is its twin.
//!
//! A frame is a count followed by that many values. A value is a 32-bit word holding a tag in its
//! low four bits and a payload in the rest, followed by whatever the tag calls for.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::error::Result;
use crate::value::{Function, Handle, HostKind, MAX_WRAPPED_DEPTH, Object, Operand, Text, Value};

/// The payload is 0 to 3: `undefined`, `null`, `false`, `true`.
const CONSTANT: i32 = 0;
const INTEGER: i32 = 1;
/// Two words follow.
const DOUBLE: i32 = 2;
/// A length follows, then UTF-16 code units, two to a word.
const UTF16: i32 = 3;
/// A length follows, then ASCII bytes, four to a word.
const ASCII: i32 = 4;
/// A string that JavaScript has cached; the payload is its place in the cache.
const ATOM: i32 = 5;
/// A string follows, to be cached at the place that the payload names.
const NEW_ATOM: i32 = 6;
const ARRAY: i32 = 7;
/// The payload counts pairs of a key and a value.
const OBJECT: i32 = 8;
/// The payload is a [`HostKind`], and a slot follows.
const HANDLE: i32 = 9;
/// The payload tells whether it is async, and its number within the scope follows.
const FUNCTION: i32 = 10;

const HOST_KINDS: [HostKind; 9] = {
    use HostKind::*;
    [String, Array, PlainObject, Instance, Function, OtherPrimitive, Hole, Cycle, Excess]
};

const ATOM_COUNT: usize = 4096;
/// Keys and enumerated values are shorter than this. A UUID, which never recurs, is not.
const MAX_ATOM_BYTES: usize = 32;
const SIGHTINGS_TO_EVICT: u8 = 16;
/// Stops a value whose shared parts would unfold without end: 512 MiB.
const MAX_FRAME_WORDS: usize = 1 << 27;

/// What the tape needs to know of the scope that a frame belongs to.
pub trait Slots {
    fn handle(&self, slot: u32, kind: HostKind) -> Handle;
    fn owns(&self, handle: &Handle) -> bool;
    fn export(&self, function: &Function) -> u32;
}

/// Writes frames for JavaScript.
#[derive(Default)]
pub struct Writer {
    pub words: Vec<i32>,
    /// Our copy of JavaScript's cache of short strings. It spares making and internalising a new
    /// string for each property key.
    atoms: Vec<Atom>,
}

/// A place in the cache.
#[derive(Clone, Default)]
struct Atom {
    text: Option<Text>,
    /// The hash of the last other string that belongs here, and how often it came in a row.
    rival: (u64, u8),
}

impl Atom {
    /// Whether to cache the string with this hash instead. Caching every passing string would keep
    /// thousands alive at each collection, and V8 would grow its young generation by 130 MB.
    fn yields_to(&mut self, hash: u64) -> bool {
        let sightings = if self.rival.0 == hash { self.rival.1 + 1 } else { 1 };
        self.rival = (hash, sightings);
        self.text.is_none() || sightings == SIGHTINGS_TO_EVICT
    }
}

impl Writer {
    /// For when JavaScript did not read a frame, and so missed the strings that it introduced.
    pub fn forget_atoms(&mut self) {
        self.atoms.clear();
    }

    /// Starts over with a frame of these operands.
    pub fn frame(&mut self, operands: &[Operand], slots: &impl Slots) -> Result<()> {
        self.words.clear();
        self.words.push(0);
        for &operand in operands {
            let count = self.operand(operand, slots).inspect_err(|_| self.forget_atoms())?;
            self.words[0] += count as i32;
        }
        Ok(())
    }

    /// Tells how many values it wrote.
    fn operand(&mut self, operand: Operand, slots: &impl Slots) -> Result<usize> {
        Ok(match operand {
            Operand::One(value) => self.value(value, 0, slots).map(|()| 1)?,
            Operand::All(values) => {
                values.iter().try_for_each(|value| self.value(value, 0, slots))?;
                values.len()
            }
            Operand::Keys(keys) => {
                keys.iter().for_each(|key| self.string(key));
                keys.len()
            }
            Operand::Path(keys) => {
                keys.iter().for_each(|key| self.string(key));
                keys.len()
            }
        })
    }

    fn value(&mut self, value: &Value, depth: usize, slots: &impl Slots) -> Result<()> {
        if depth > MAX_WRAPPED_DEPTH || self.words.len() > MAX_FRAME_WORDS {
            return Err(Value::too_large());
        }
        match value {
            Value::Undefined => self.word(CONSTANT, 0),
            Value::Null => self.word(CONSTANT, 1),
            Value::Bool(flag) => self.word(CONSTANT, 2 + i32::from(*flag)),
            Value::Number(number) => self.number(*number),
            Value::String(text) => self.string(text),
            Value::Array(items) => {
                self.word(ARRAY, items.len() as i32);
                for item in items.iter() {
                    self.value(item, depth + 1, slots)?;
                }
            }
            Value::Object(object) => {
                self.word(OBJECT, object.len() as i32);
                for (key, field) in object.iter() {
                    self.string(key);
                    self.value(field, depth + 1, slots)?;
                }
            }
            Value::Function(function) => {
                self.word(FUNCTION, function.is_async().into());
                self.words.push(slots.export(function) as i32);
            }
            Value::Host(handle) if slots.owns(handle) => {
                self.word(HANDLE, 0);
                self.words.push(handle.slot() as i32);
            }
            Value::Host(_) => return Err(super::driver::internal("a handle left its scope")),
        }
        Ok(())
    }

    fn word(&mut self, tag: i32, payload: i32) {
        self.words.push(payload << 4 | tag);
    }

    fn number(&mut self, number: f64) {
        let small = (number as i32) << 4 >> 4;
        if f64::from(small).to_bits() == number.to_bits() {
            return self.word(INTEGER, small);
        }
        self.word(DOUBLE, 0);
        self.words.extend(bytemuck::cast::<f64, [i32; 2]>(number));
    }

    /// `text` is the inside of a [`Text`].
    fn string(&mut self, text: &str) {
        if text.len() <= MAX_ATOM_BYTES {
            if self.atoms.is_empty() {
                self.atoms.resize_with(ATOM_COUNT, Atom::default);
            }
            let hash = FxBuildHasher.hash_one(text);
            let place = hash as usize % ATOM_COUNT;
            let atom = &mut self.atoms[place];
            if atom.text.as_deref() == Some(text) {
                return self.word(ATOM, place as i32);
            }
            if atom.yields_to(hash) {
                *atom = Atom { text: Some(text.into()), rival: (0, 0) };
                self.word(NEW_ATOM, place as i32);
            }
        }
        if text.is_ascii() {
            self.characters(ASCII, text.len(), text.as_bytes());
        } else {
            let units = Text::units_of(text);
            self.characters(UTF16, units.len(), bytemuck::cast_slice(&units));
        }
    }

    fn characters(&mut self, tag: i32, length: usize, bytes: &[u8]) {
        self.words.extend([tag, length as i32]);
        let start = self.words.len();
        self.words.resize(start + bytes.len().div_ceil(4), 0);
        bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes.len()].copy_from_slice(bytes);
    }
}

/// Reads a frame that JavaScript wrote.
pub struct Reader<'a, S> {
    pub words: &'a [i32],
    pub slots: &'a S,
}

impl<'a, S: Slots> Reader<'a, S> {
    /// Reads a frame into `places`, and drops the values that have none.
    pub fn frame(mut self, places: &mut [Value]) {
        let count = self.word();
        self.fill(count, places);
    }

    /// Reads a frame of exactly one array into `places`.
    pub fn elements(mut self, places: &mut [Value]) {
        self.word();
        let count = self.word() >> 4;
        self.fill(count, places);
    }

    fn fill(&mut self, count: i32, places: &mut [Value]) {
        for position in 0..count as usize {
            let value = self.value();
            if let Some(place) = places.get_mut(position) {
                *place = value;
            }
        }
    }

    /// Reads a frame of exactly one value.
    pub fn single(mut self) -> Value {
        self.word();
        self.value()
    }

    fn value(&mut self) -> Value {
        let word = self.word();
        let payload = word >> 4;
        match word & 15 {
            CONSTANT if payload == 0 => Value::Undefined,
            CONSTANT if payload == 1 => Value::Null,
            CONSTANT => Value::Bool(payload == 3),
            INTEGER => payload.into(),
            DOUBLE => Value::Number(bytemuck::cast([self.word(), self.word()])),
            UTF16 => Value::String(self.text()),
            ARRAY => (0..payload).map(|_| self.value()).collect(),
            OBJECT => Object::from_distinct((0..payload).map(|_| self.entry()).collect()).into(),
            HANDLE => {
                let slot = self.word() as u32;
                Value::Host(self.slots.handle(slot, HOST_KINDS[payload as usize]))
            }
            tag => unreachable!("tag {tag} on the tape"),
        }
    }

    fn entry(&mut self) -> (Text, Value) {
        self.word();
        (self.text(), self.value())
    }

    fn text(&mut self) -> Text {
        let length = self.word() as usize;
        Text::from_utf16(&bytemuck::cast_slice(self.take(length.div_ceil(2)))[..length])
    }

    fn word(&mut self) -> i32 {
        self.take(1)[0]
    }

    fn take(&mut self, count: usize) -> &'a [i32] {
        let (taken, rest) = self.words.split_at(count);
        self.words = rest;
        taken
    }
}
