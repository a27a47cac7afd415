//! How values are stored, so that each entry costs what is new in it.
//!
//! A *packed* value is JSON with three further forms:
//!
//! | Form                 | Stands for                                                      |
//! |----------------------|-----------------------------------------------------------------|
//! | `"^<32 hex digits>"` | The packed value in the piece of that name                      |
//! | `["^", part, ...]`   | The parts joined: all strings, all arrays or all objects        |
//! | `"^^text"`           | `"^text"`                                                       |
//!
//! Whatever is long becomes a piece, and what is longer still is cut where its own content says so.
//! An edit then moves no distant cut, and a list that grows shares all but its end with its earlier
//! self.

mod pack;
mod share;
mod unpack;

use sha2::{Digest, Sha256};

pub use self::pack::Packer;
pub use self::share::Sharing;
pub use self::unpack::Unpacker;
use super::storage::PieceName;
use crate::value::{Value, json};

const MARK: &str = "^";

/// Text up to this long stays where it is.
const INLINE_BYTES: usize = 256;

/// Both directions remember values that they have met, and start afresh past this many bytes.
const REMEMBERED_BYTES: usize = 16 << 20;

/// The first half of the text's SHA-256.
fn name_of(text: &str) -> PieceName {
    let digest = Sha256::digest(text);
    u128::from_be_bytes(std::array::from_fn(|at| digest[at]))
}

pub fn reference_to(name: PieceName) -> Value {
    format!("{MARK}{name:032x}").into()
}

/// The JSON text of a value that we own.
pub fn text_of(value: &Value) -> String {
    json::stringify(value).ok().flatten().unwrap_or_default().to_utf8().into_owned()
}

/// What a long string, an array or an object is known by while it is kept alive.
fn address_of(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) if text.len() > INLINE_BYTES => Some(text.as_ptr().addr()),
        Value::Array(items) => Some(std::rc::Rc::as_ptr(items).addr()),
        Value::Object(object) => Some(std::rc::Rc::as_ptr(object).addr()),
        _ => None,
    }
}

/// Tells when a memory has grown enough to be cleared. One that is cleared while a single value
/// fills it would have to learn that value again each time.
#[derive(Default)]
struct Weight {
    bytes: usize,
    at_last_use: usize,
    heaviest_use: usize,
}

impl Weight {
    /// Call before each use.
    fn is_excessive(&mut self) -> bool {
        self.heaviest_use = self.heaviest_use.max(self.bytes - self.at_last_use);
        let is_excessive = self.bytes > REMEMBERED_BYTES.max(4 * self.heaviest_use);
        self.bytes = if is_excessive { 0 } else { self.bytes };
        self.at_last_use = self.bytes;
        is_excessive
    }
}
