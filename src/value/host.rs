//! The port through which the core reaches values that stay with the host.

use std::fmt;
use std::rc::Rc;

use super::{Pending, Signal, Text, Value};
use crate::error::Result;

/// Holds the values of one call, or of one long-lived object.
pub trait Host {
    /// Has the host do something at once. Host code may run, and may re-enter the core, so hold
    /// no `RefCell` borrow across a request.
    fn ask(&self, request: Request, operands: &[Operand]) -> Result<Value>;

    /// Like [`Host::ask`] where the answer is an array, whose elements are put in `answers`.
    fn ask_into(&self, request: Request, operands: &[Operand], answers: &mut [Value])
    -> Result<()>;

    /// Like [`Host::ask`], and has the host `await` the answer. The host begins with it before any
    /// later request, and before the task gives way.
    fn ask_and_wait(self: Rc<Self>, request: Request, operands: &[Operand]) -> Pending;

    /// A ticket for work on another thread, and a wait that ends when the ticket is dropped or
    /// fails when `signal` is aborted.
    fn expect_work(self: Rc<Self>, signal: &Signal) -> (Box<dyn Send>, Pending);

    /// Does `job` a microtask from now, together with all others that were given meanwhile.
    fn soon(&self, job: Box<dyn FnOnce()>) -> Result<()>;

    /// The value in `slot` is no longer needed.
    fn forget(&self, slot: u32);
}

/// One operand of a request. It is borrowed, so that asking allocates nothing.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    One(&'a Value),
    Name(&'a str),
    /// The rest are arrays.
    All(&'a [Value]),
    /// The host must not change it, since it is sent only once.
    Keys(&'a [&'static str]),
    Path(&'a [Text]),
}

/// What the host can be asked. `js/bridge/requests.ts` answers. Shared with JavaScript.
#[derive(Clone, Copy, Debug)]
pub enum Request {
    Itself,
    Call,
    CallMethod,
    Get,
    Fields,
    Rows,
    UnlikeRows,
    OwnPath,
    Has,
    HasOwn,
    IsPlain,
    Open,
    Snapshot,
    PartialSnapshot,
    Prune,
    Copy,
    Count,
    FitsAsText,
    Spread,
    Is,
    DeepEquals,
    Stringify,
    ToString,
    Length,
    ErrorFields,
    Raise,
    Ended,
    Soon,
    Environment,
}

/// What is known of a host value without asking. Shared with JavaScript.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
pub enum HostKind {
    /// A string too long to be worth converting until it is read.
    String,
    Array,
    /// Any other object. Finding its prototype costs as much as making the handle, and few rules ask.
    Object,
    Function,
    /// A symbol or a bigint.
    OtherPrimitive,
    /// Only in a snapshot: an object that is not plain, such as a `Date`, a `Map` or a promise.
    Instance,
    /// Only in a snapshot: a missing element of a sparse array.
    Hole,
    /// Only in a snapshot: an object or array that contains itself.
    Cycle,
    /// Only in a snapshot: the first value past the limits. Nothing after it was read.
    Excess,
}

/// A live reference to a host value. It is valid only within the call or object that received it.
#[derive(Clone)]
pub struct Handle(Rc<Slot>);

struct Slot {
    host: Rc<dyn Host>,
    index: u32,
    kind: HostKind,
}

impl Handle {
    pub fn new(host: Rc<dyn Host>, index: u32, kind: HostKind) -> Self {
        Self(Rc::new(Slot { host, index, kind }))
    }

    pub fn host(&self) -> &Rc<dyn Host> {
        &self.0.host
    }

    pub fn slot(&self) -> u32 {
        self.0.index
    }

    pub fn kind(&self) -> HostKind {
        self.0.kind
    }

    pub(super) fn ask(&self, request: Request, operands: &[Operand]) -> Result<Value> {
        self.0.host.ask(request, operands)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.host.forget(self.index);
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[host {:?}]", self.kind())
    }
}
