//! Turns plain Rust functions into exports.
//!
//! A function's signature is the one declaration of that export. `scripts/boundary.mjs` reads it and
//! writes the number and the type that TypeScript is held to. It may be `async`, takes [`Argument`]s
//! (or one `&[Value]`, for any number of them), and returns a `Result` of anything that converts
//! to a [`Value`].

use crate::error::Result;
use crate::runtime::observer::Observer;
use crate::value::{Arguments, Signal, Started, Text, Value};

/// An export's number is this times the place of its area, plus its own place in that area.
const AREA_SIZE: usize = 256;

pub type Start = fn(&dyn Arguments) -> Started;

/// The exports of one file.
pub struct Area {
    pub names: &'static str,
    pub exports: &'static [Start],
}

/// Lists the functions of this file that JavaScript may call.
macro_rules! exports {
    ($($name:ident),* $(,)?) => {
        pub const AREA: $crate::binding::export::Area = $crate::binding::export::Area {
            names: concat!($(stringify!($name), ","),*),
            exports: &[$(|arguments| $crate::binding::export::Export::start($name, arguments)),*],
        };
    };
}

/// Lists the files that have exports.
macro_rules! areas {
    ($($name:ident),* $(,)?) => {
        pub const AREAS: &[$crate::binding::export::Area] = &[$($name::AREA),*];
    };
}

pub fn find(number: usize) -> Option<Start> {
    super::exports::AREAS.get(number / AREA_SIZE)?.exports.get(number % AREA_SIZE).copied()
}

/// A hash of all names in the order of their numbers. JavaScript brings its own when it connects,
/// since halves that were built from different sources would call the wrong functions.
pub const FINGERPRINT: u32 = {
    let (mut hash, mut area) = (0_u32, 0);
    while area < super::exports::AREAS.len() {
        let (names, mut at) = (super::exports::AREAS[area].names.as_bytes(), 0);
        while at < names.len() {
            hash = hash.wrapping_mul(31).wrapping_add(names[at] as u32);
            at += 1;
        }
        hash = hash.wrapping_mul(31);
        area += 1;
    }
    hash
};

/// A type that a parameter of an export may have.
pub trait Argument: Sized {
    fn convert(value: Value) -> Result<Self>;
}

macro_rules! arguments {
    ($($type:ty: |$value:ident| $converted:expr,)*) => {$(
        impl Argument for $type {
            fn convert($value: Value) -> Result<Self> {
                Ok($converted)
            }
        }
    )*};
}

// These coerce. What a user may get wrong is taken as a `Value`, for the core to check.
arguments! {
    Value: |value| value,
    Text: |value| value.to_js_string()?,
    bool: |value| value.is_truthy(),
    f64: |value| value.as_number().unwrap_or_default(),
    i64: |value| value.as_integer().unwrap_or_default(),
    usize: |value| value.as_number().unwrap_or_default() as usize,
    Signal: |value| Signal(value),
    Observer: |value| Observer(value),
}

/// `None` is `undefined`.
impl<T: Argument> Argument for Option<T> {
    fn convert(value: Value) -> Result<Self> {
        value.is_defined().then(|| T::convert(value)).transpose()
    }
}

/// A function that can be exported. `Signature` only keeps the implementations apart.
pub trait Export<Signature> {
    fn start(self, arguments: &dyn Arguments) -> Started;
}

/// Marks the signature of an `async fn`.
pub struct Async;

impl<F: FnOnce(&[Value]) -> Result<Value>> Export<&[Value]> for F {
    fn start(self, arguments: &dyn Arguments) -> Started {
        let mut values = vec![Value::Undefined; arguments.count()];
        arguments.fill(&mut values);
        Started::Finished(self(&values))
    }
}

/// Implements [`Export`] for functions of these parameters, and then of one fewer.
macro_rules! arities {
    (@one $($value:ident $Type:ident)*) => {
        impl<Function, Answer: Into<Value>, $($Type: Argument),*> Export<fn($($Type),*)> for Function
        where
            Function: FnOnce($($Type),*) -> Result<Answer>,
        {
            fn start(self, arguments: &dyn Arguments) -> Started {
                let [$($value),*] = arguments.take();
                let call = || Ok(self($($Type::convert($value)?),*)?.into());
                Started::Finished(call())
            }
        }

        impl<Function, Task, Answer: Into<Value>, $($Type: Argument),*>
            Export<(Async, fn($($Type),*))> for Function
        where
            Function: FnOnce($($Type),*) -> Task + 'static,
            Task: Future<Output = Result<Answer>>,
        {
            fn start(self, arguments: &dyn Arguments) -> Started {
                let [$($value),*] = arguments.take();
                Started::Task(Box::pin(async move {
                    let task = self($($Type::convert($value)?),*);
                    Ok(task.await?.into())
                }))
            }
        }
    };
    () => { arities!(@one); };
    ($value:ident $Type:ident $($rest:ident)*) => {
        arities!(@one $value $Type $($rest)*);
        arities!($($rest)*);
    };
}

arities!(a A b B c C d D e E f F g G h H i I j J k K l L m M n N o O p P q Q r R);
