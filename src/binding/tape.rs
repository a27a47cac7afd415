//! The format of values on the tape. `js/bridge/tape.ts` is the other half.
//!
//! A value is a 32-bit word holding a tag in its low four bits and a payload in the rest, followed by
//! whatever the tag calls for. JavaScript writes a *frame*: a count, and that many values. The core
//! writes a *message*: the waits that it has begun since the last one, each as its number, its request
//! and its operands; then a zero and one value; and then the slots that have become free.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use strum::FromRepr;

use crate::error::Result;
use crate::value::{Function, Handle, HostKind, MAX_WRAPPED_DEPTH, Object, Operand, Text, Value};

/// What a word on the tape stands for. Shared with JavaScript.
#[derive(FromRepr)]
enum Tag {
    Undefined,
    Null,
    False,
    True,
    Integer,
    /// Two words follow.
    Double,
    /// A length follows, then UTF-16 code units, two to a word.
    Utf16,
    /// A length follows, then ASCII bytes, four to a word.
    Ascii,
    /// A string or a list of keys that JavaScript has cached; the payload is its place in the cache.
    Atom,
    /// One of those follows, to be cached at the place that the payload names.
    NewAtom,
    Array,
    /// The payload counts pairs of a key and a value.
    Object,
    /// The payload is a [`HostKind`], and a slot follows.
    Handle,
    /// The payload tells whether it is async, and its number within the scope follows.
    Function,
}

/// How many short strings JavaScript caches. Shared with JavaScript.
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

/// Writes messages for JavaScript.
#[derive(Default)]
pub struct Writer {
    pub words: Vec<i32>,
    /// Our copy of JavaScript's cache of short strings. It spares making and internalising a new
    /// string for each property key.
    atoms: Vec<Atom>,
    /// The lists of keys that it has cached after those, and their places, by a hash of the keys'
    /// addresses. They are all written in the source, so they are few and none is evicted.
    key_lists: FxHashMap<usize, (Box<[&'static str]>, i32)>,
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
    /// For when JavaScript did not read a message, and so missed the strings that it introduced.
    pub fn forget_atoms(&mut self) {
        self.atoms.clear();
        self.key_lists.clear();
    }

    /// Adds all that `write` does, or nothing.
    pub fn add(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.words.len();
        write(self).inspect_err(|_| {
            self.words.truncate(start);
            self.forget_atoms();
        })
    }

    /// Writes them as one array.
    pub fn operands(&mut self, operands: &[Operand], slots: &impl Slots) -> Result<()> {
        self.word(Tag::Array, operands.len() as i32);
        for &operand in operands {
            match operand {
                Operand::One(value) => self.value(value, 0, slots)?,
                Operand::Name(name) => self.string(name),
                Operand::All(values) => self.items(values, 0, slots)?,
                Operand::Keys(keys) => self.key_list(keys),
                Operand::Path(keys) => self.strings(keys),
            }
        }
        Ok(())
    }

    fn key_list(&mut self, keys: &[&'static str]) {
        let mix = |hash: usize, key: &&str| hash.rotate_left(7) ^ key.as_ptr().addr() ^ key.len();
        let (hash, next) = (keys.iter().fold(0, mix), (ATOM_COUNT + self.key_lists.len()) as i32);
        let is_same = |(left, right): (&&str, &&str)| std::ptr::eq(*left, *right);
        match self.key_lists.get(&hash) {
            Some((known, at))
                if known.len() == keys.len() && known.iter().zip(keys).all(is_same) =>
            {
                return self.word(Tag::Atom, *at);
            }
            Some(_) => {}
            None => {
                self.key_lists.insert(hash, (keys.into(), next));
                self.word(Tag::NewAtom, next);
            }
        }
        self.strings(keys);
    }

    fn strings(&mut self, texts: &[impl AsRef<str>]) {
        self.word(Tag::Array, texts.len() as i32);
        texts.iter().for_each(|text| self.string(text.as_ref()));
    }

    fn items(&mut self, items: &[Value], depth: usize, slots: &impl Slots) -> Result<()> {
        self.word(Tag::Array, items.len() as i32);
        items.iter().try_for_each(|item| self.value(item, depth, slots))
    }

    pub fn value(&mut self, value: &Value, depth: usize, slots: &impl Slots) -> Result<()> {
        if depth > MAX_WRAPPED_DEPTH || self.words.len() > MAX_FRAME_WORDS {
            return Err(Value::too_large());
        }
        match value {
            Value::Undefined => self.word(Tag::Undefined, 0),
            Value::Null => self.word(Tag::Null, 0),
            Value::Bool(flag) => self.word(if *flag { Tag::True } else { Tag::False }, 0),
            Value::Number(number) => self.number(*number),
            Value::String(text) => self.string(text),
            Value::Array(items) => self.items(items, depth + 1, slots)?,
            Value::Object(object) => {
                self.word(Tag::Object, object.len() as i32);
                for (key, field) in object.iter() {
                    self.string(key);
                    self.value(field, depth + 1, slots)?;
                }
            }
            Value::Function(function) => {
                self.word(Tag::Function, function.is_async().into());
                self.words.push(slots.export(function) as i32);
            }
            Value::Host(handle) if slots.owns(handle) => {
                self.word(Tag::Handle, 0);
                self.words.push(handle.slot() as i32);
            }
            Value::Host(_) => return Err(super::driver::internal("a handle left its scope")),
        }
        Ok(())
    }

    fn word(&mut self, tag: Tag, payload: i32) {
        self.words.push(payload << 4 | tag as i32);
    }

    fn number(&mut self, number: f64) {
        let small = (number as i32) << 4 >> 4;
        if f64::from(small).to_bits() == number.to_bits() {
            return self.word(Tag::Integer, small);
        }
        self.word(Tag::Double, 0);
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
                return self.word(Tag::Atom, place as i32);
            }
            if atom.yields_to(hash) {
                *atom = Atom { text: Some(text.into()), rival: (0, 0) };
                self.word(Tag::NewAtom, place as i32);
            }
        }
        if text.is_ascii() {
            self.characters(Tag::Ascii, text.len(), text.as_bytes());
        } else {
            let units = Text::units_of(text);
            self.characters(Tag::Utf16, units.len(), bytemuck::cast_slice(&units));
        }
    }

    fn characters(&mut self, tag: Tag, length: usize, bytes: &[u8]) {
        self.words.extend([tag as i32, length as i32]);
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
        match Tag::from_repr(word as usize & 15).expect("an unknown tag is on the tape") {
            Tag::Undefined => Value::Undefined,
            Tag::Null => Value::Null,
            Tag::False => Value::Bool(false),
            Tag::True => Value::Bool(true),
            Tag::Integer => payload.into(),
            Tag::Double => Value::Number(bytemuck::cast([self.word(), self.word()])),
            Tag::Utf16 => Value::String(self.text()),
            Tag::Array => (0..payload).map(|_| self.value()).collect(),
            Tag::Object => {
                Object::from_distinct((0..payload).map(|_| self.entry()).collect()).into()
            }
            Tag::Handle => {
                let slot = self.word() as u32;
                let kind =
                    HostKind::from_repr(payload as usize).expect("an unknown kind is on the tape");
                Value::Host(self.slots.handle(slot, kind))
            }
            Tag::Ascii | Tag::Atom | Tag::NewAtom | Tag::Function => {
                unreachable!("only the core writes this tag")
            }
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
