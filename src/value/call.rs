//! Calling the host's functions, waiting for its promises, and offering it functions of ours.

use std::fmt;
use std::future::ready;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::Operand::{All, Name, One};
use super::{Operand, Request, Value};
use crate::error::{Error, Result};

/// An outcome to come. Like a promise, a host call goes ahead whether or not this is polled, so
/// several can be started and then joined or raced. Dropping one ignores its outcome.
pub type Pending = LocalBoxFuture<'static, Result<Value>>;

/// A Rust closure that the host sees as an ordinary function. Missing arguments are `undefined`.
///
/// The host can call it for as long as the call or object that handed it out lives.
#[derive(Clone)]
pub struct Function {
    body: Rc<Body>,
    is_async: bool,
}

type Body = dyn Fn(&dyn Arguments) -> Started;

/// The arguments of one call, wherever they lie.
pub trait Arguments {
    fn count(&self) -> usize;
    /// Puts them in the places that the function has for them. Call this once.
    fn fill(&self, places: &mut [Value]);
}

impl dyn Arguments + '_ {
    /// The first `N`, of which those that are missing are `undefined`.
    pub fn take<const N: usize>(&self) -> [Value; N] {
        let mut places = [const { Value::Undefined }; N];
        self.fill(&mut places);
        places
    }
}

impl Arguments for &[Value] {
    fn count(&self) -> usize {
        self.len()
    }

    fn fill(&self, places: &mut [Value]) {
        places.iter_mut().zip(*self).for_each(|(it, given)| it.clone_from(given));
    }
}

/// What calling a [`Function`] gives.
pub enum Started {
    Finished(Result<Value>),
    Task(Pending),
}

impl Function {
    /// A synchronous function: `Function::new(|[name, options]| ...)`.
    pub fn new<const N: usize, T: Into<Value>>(
        body: impl Fn([Value; N]) -> Result<T> + 'static,
    ) -> Self {
        let body = move |arguments: &dyn Arguments| {
            Started::Finished(body(arguments.take()).map(Into::into))
        };
        Self { body: Rc::new(body), is_async: false }
    }

    /// A synchronous function of any number of arguments.
    pub fn variadic(body: impl Fn(&[Value]) -> Result<Value> + 'static) -> Self {
        let body = move |arguments: &dyn Arguments| {
            let mut places = vec![Value::Undefined; arguments.count()];
            arguments.fill(&mut places);
            Started::Finished(body(&places))
        };
        Self { body: Rc::new(body), is_async: false }
    }

    /// An `async` function: `Function::task(|[input]| async move { ... })`. As in JavaScript, it
    /// runs on the caller's stack until it first waits.
    pub fn task<const N: usize, T: Into<Value>, F: Future<Output = Result<T>> + 'static>(
        body: impl Fn([Value; N]) -> F + 'static,
    ) -> Self {
        let body = move |arguments: &dyn Arguments| {
            Started::Task(body(arguments.take()).map(|done| done.map(Into::into)).boxed_local())
        };
        Self { body: Rc::new(body), is_async: true }
    }

    /// An `async` method of an object whose functions share `this`.
    pub fn method<
        S: 'static,
        const N: usize,
        T: Into<Value>,
        F: Future<Output = Result<T>> + 'static,
    >(
        this: &Rc<S>,
        body: impl Fn(Rc<S>, [Value; N]) -> F + 'static,
    ) -> Self {
        let this = this.clone();
        Self::task(move |arguments| body(this.clone(), arguments))
    }

    pub fn is_async(&self) -> bool {
        self.is_async
    }

    pub fn start(&self, arguments: &dyn Arguments) -> Started {
        (self.body)(arguments)
    }
}

impl Value {
    /// `function(...arguments)`, with `this` undefined. A returned promise is not awaited.
    pub fn call(&self, arguments: &[Self]) -> Result<Self> {
        match self {
            Self::Host(handle) => handle.ask(Request::Call, &[One(self), All(arguments)]),
            _ => self.call_async(arguments).now_or_never().unwrap_or(Ok(Self::Undefined)),
        }
    }

    /// `await function(...arguments)`.
    pub fn call_async(&self, arguments: &[Self]) -> Pending {
        match self {
            Self::Host(_) => self.wait_for(Request::Call, &[One(self), All(arguments)]),
            Self::Function(function) => match function.start(&arguments) {
                Started::Finished(outcome) => ready(outcome).boxed_local(),
                Started::Task(pending) => pending,
            },
            _ => ready(Err(Error::of("TypeError", "Callback is not a function"))).boxed_local(),
        }
    }

    /// `object[name](...arguments)`. A returned promise is not awaited.
    pub fn call_method(&self, name: &str, arguments: &[Self]) -> Result<Self> {
        match self {
            Self::Host(handle) => {
                handle.ask(Request::CallMethod, &[One(self), Name(name), All(arguments)])
            }
            _ => self.get(name)?.call(arguments),
        }
    }

    /// `await object[name](...arguments)`.
    pub fn call_method_async(&self, name: &str, arguments: &[Self]) -> Pending {
        match self {
            Self::Host(_) => {
                self.wait_for(Request::CallMethod, &[One(self), Name(name), All(arguments)])
            }
            _ => self.get(name).unwrap_or_default().call_async(arguments),
        }
    }

    /// `await value`. For any host value that takes at least a microtask; ours is ready at once.
    pub fn settled(&self) -> Pending {
        self.wait_for(Request::Itself, &[One(self)])
    }

    fn wait_for(&self, request: Request, operands: &[Operand]) -> Pending {
        match self {
            Self::Host(handle) => handle.host().clone().ask_and_wait(request, operands),
            _ => ready(Ok(self.clone())).boxed_local(),
        }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.body, &other.body)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[native function]")
    }
}
