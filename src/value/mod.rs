//! JavaScript's values, as the core sees them.
//!
//! A [`Value`] is either data that we own (JSON as JavaScript has it: immutable, cheap to clone)
//! or a [`Handle`] to something that stays with the host. Objects, arrays and long strings arrive
//! as handles, so what is only passed along keeps its identity and is never converted. The
//! readers in `access` work on both, so a rule need not care which it has. Match on the variants
//! only after [`Value::snapshot`], or on what you built or parsed yourself.

/// Builds an object [`Value`]. `key =>? value` leaves the key out when the value is `None` or
/// `undefined`.
#[macro_export]
macro_rules! object {
    (@fill $object:ident) => {};
    (@fill $object:ident $key:expr =>? $value:expr $(, $($rest:tt)*)?) => {
        $object.insert_defined($key, $value);
        object!(@fill $object $($($rest)*)?);
    };
    (@fill $object:ident $key:expr => $value:expr $(, $($rest:tt)*)?) => {
        $object.insert($key, $value);
        object!(@fill $object $($($rest)*)?);
    };
    () => { $crate::value::Value::from($crate::value::Object::default()) };
    ($($fields:tt)+) => {{
        let mut object = $crate::value::Object::default();
        object!(@fill object $($fields)+);
        $crate::value::Value::from(object)
    }};
}

/// Builds an array [`Value`] from anything that converts to one.
#[macro_export]
macro_rules! array {
    ($($item:expr),* $(,)?) => {
        $crate::value::Value::from(vec![$($crate::value::Value::from($item)),*])
    };
}

mod access;
mod call;
mod host;
pub mod id;
pub mod json;
mod object;
mod rows;
pub mod schema;
mod signal;
mod snapshot;
mod text;

use std::rc::Rc;

pub use call::{Arguments, Function, Pending, Started};
pub use host::{Handle, Host, HostKind, Operand, Request};
pub use object::Object;
pub use rows::Row;
pub use signal::Signal;
pub use snapshot::{MAX_CHARACTERS, MAX_DEPTH, MAX_VALUES, MAX_WRAPPED_DEPTH};
pub use text::Text;

/// `Number.MAX_SAFE_INTEGER`.
pub const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;
/// The longest delay that `setTimeout` takes.
pub const MAX_TIMEOUT_MS: i64 = i32::MAX as i64;

/// `==` compares owned data by content and handles by slot. It never asks the host: use
/// [`Value::is`] or [`Value::deep_equals`] for JavaScript's comparisons.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    String(Text),
    Array(Rc<Vec<Value>>),
    Object(Rc<Object>),
    Function(Function),
    Host(Handle),
}

impl From<()> for Value {
    fn from((): ()) -> Self {
        Self::Undefined
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

macro_rules! from_numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Self::Number(number as f64)
            }
        }
    )*};
}
from_numbers!(f64, i32, i64, u32, u64, usize);

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::String(text)
    }
}

impl From<&Text> for Value {
    fn from(text: &Text) -> Self {
        Self::String(text.clone())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Self::Array(Rc::new(items))
    }
}

impl From<Object> for Value {
    fn from(mut object: Object) -> Self {
        object.restore_key_order();
        Self::Object(Rc::new(object))
    }
}

impl From<Function> for Value {
    fn from(function: Function) -> Self {
        Self::Function(function)
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Undefined, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<Value>>().into()
    }
}
