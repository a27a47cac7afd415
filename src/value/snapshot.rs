//! Taking a whole value at one moment, since a handle is live and its owner may change it.

use super::Operand::{All, One};
use super::{Handle, HostKind, Object, Request, Text, Value, json};
use crate::error::{Error, Result};

/// Nothing nests deeper than this in the core, so recursion over a value cannot exhaust the stack.
/// Shared with JavaScript.
pub const MAX_DEPTH: usize = 1000;
/// Leaves room for the envelopes that we put around a value of the greatest depth.
/// Shared with JavaScript.
pub const MAX_WRAPPED_DEPTH: usize = MAX_DEPTH + 16;
/// The most values that one snapshot reads, containers included. Shared with JavaScript.
pub const MAX_VALUES: usize = 10_000_000;
/// The most UTF-16 code units. At two bytes each, the tape's offsets can address them.
pub const MAX_CHARACTERS: usize = 128 << 20;

impl Value {
    /// Reads arrays, plain objects and strings to any depth, in one crossing.
    ///
    /// What is not such data stays a handle, whose [`HostKind`] says what it was: an instance, a
    /// function, a cycle. The caller's own rule then decides what that means and where to report
    /// it. Fails with [`Value::too_large`] past [`MAX_DEPTH`] or [`MAX_VALUES`].
    pub fn snapshot(&self) -> Result<Self> {
        self.read_whole(true)
    }

    /// Like [`Value::snapshot`] with every host string left empty: enough for checking a value
    /// that is only passed on.
    pub fn shape(&self) -> Result<Self> {
        self.read_whole(false)
    }

    /// Enough for finding fault with a value that is only passed on, at no cost for its size.
    ///
    /// Plain objects, arrays, strings, finite numbers, booleans and `null` are ordinary. The first
    /// thing that is not is kept as in a snapshot, inside an object for each key or index on the
    /// way to it, and all else is left out. A value without handles is returned whole.
    ///
    /// With `allows_instances`, a `Date` or any other instance is ordinary too, and is not entered.
    pub fn pruned(&self, allows_instances: bool) -> Result<Self> {
        let Some(handle) = self.first_handle() else { return Ok(self.clone()) };
        let rules = [MAX_DEPTH.into(), MAX_VALUES.into(), allows_instances.into()];
        handle.ask(Request::Prune, &[One(self), All(&rules)])?.unless_excess()
    }

    /// Refuses a value whose JSON the core could not take in, before the host writes that out.
    pub fn check_size(&self) -> Result<()> {
        let Some(handle) = self.first_handle() else { return Ok(()) };
        let fits = handle.ask(Request::FitsAsText, &[One(self), One(&MAX_CHARACTERS.into())])?;
        if fits.is_truthy() { Ok(()) } else { Err(Self::too_large()) }
    }

    /// What `JSON.stringify` makes of the value, as data: a `Date` is its text, and another
    /// instance is what its `toJSON` gives, or else its own fields.
    pub fn json_form(&self) -> Result<Self> {
        self.check_size()?;
        let Some(text) = json::stringify(self)? else { return Ok(Self::Undefined) };
        json::parse(&text).map_err(|_| Self::too_large())
    }

    fn unless_excess(self) -> Result<Self> {
        if self.host_kind() == Some(HostKind::Excess) { Err(Self::too_large()) } else { Ok(self) }
    }

    fn read_whole(&self, with_text: bool) -> Result<Self> {
        let Some(handle) = self.first_handle() else { return Ok(self.clone()) };
        let characters = with_text.then_some(MAX_CHARACTERS);
        let limits = [MAX_DEPTH.into(), MAX_VALUES.into(), characters.into()];
        handle.ask(Request::Snapshot, &[One(self), All(&limits)])?.unless_excess()
    }

    /// Like [`Value::snapshot`], for a rule with lower limits of its own: what was read ends in a
    /// [`HostKind::Excess`] where they were passed. The root is at depth 0.
    pub fn snapshot_up_to(&self, depth: usize, values: usize) -> Result<Self> {
        let Some(handle) = self.first_handle() else { return Ok(self.clone()) };
        let limits = [depth.into(), values.into(), MAX_CHARACTERS.into()];
        handle.ask(Request::PartialSnapshot, &[One(self), All(&limits)])
    }

    /// `structuredClone`: every host object inside is replaced by a copy that nobody else has.
    pub fn copied(&self) -> Result<Self> {
        self.copy([false, false], &mut 0)
    }

    /// The copy that a `$ref` gives, and how many members the host copied for it. An instance whose
    /// class would be lost is what its `toJSON` gives, if it has one.
    ///
    /// `keeps_frozen` shares what we froze ourselves, such as a Context. It is for values that are
    /// stored, or that go to code which does not mind their being frozen.
    pub fn copied_for_reference(&self, keeps_frozen: bool) -> Result<(Self, usize)> {
        let mut count = 0;
        self.copy([keeps_frozen, true], &mut count).map(|copy| (copy, count))
    }

    /// `rules` are those of the `Cloner` in `js/values.ts`.
    fn copy(&self, rules: [bool; 2], count: &mut usize) -> Result<Self> {
        if self.first_handle().is_none() {
            return Ok(self.clone());
        }
        Ok(match self {
            Self::Array(items) => {
                items.iter().map(|item| item.copy(rules, count)).collect::<Result<_>>()?
            }
            Self::Object(object) => {
                let copy =
                    |(key, value): &(Text, Self)| Ok((key.clone(), value.copy(rules, count)?));
                Object::from_distinct(object.iter().map(copy).collect::<Result<_>>()?).into()
            }
            Self::Host(handle) if handle.kind() != HostKind::String => {
                let mut answer = [Self::Undefined, Self::Undefined];
                let operands = [One(self), All(&rules.map(Self::from))];
                handle.host().ask_into(Request::Copy, &operands, &mut answer)?;
                let [copy, members] = answer;
                *count += members.as_positive().unwrap_or(0) as usize;
                if *count > MAX_VALUES {
                    return Err(Self::too_large());
                }
                copy
            }
            _ => self.clone(),
        })
    }

    pub fn first_handle(&self) -> Option<&Handle> {
        match self {
            Self::Host(handle) => Some(handle),
            Self::Array(items) => items.iter().find_map(Self::first_handle),
            Self::Object(object) => object.values().find_map(Self::first_handle),
            _ => None,
        }
    }

    /// The error for a value past the limits of a snapshot.
    pub fn too_large() -> Error {
        let limits = format!("{MAX_DEPTH} levels, {MAX_VALUES} values or 128 Mi characters");
        Error::of("RangeError", format!("Value is too large: it exceeds {limits}"))
    }
}
