//! The channel by which other threads tell one JavaScript environment that some work has ended.
//!
//! Only the number of a ticket crosses, so nothing is lost or leaked when the environment has gone.
//! napi's own wrappers are avoided: they throw from their callbacks, which can hang a thread that
//! is being terminated.
//!
//! All tickets that have gathered are delivered in one callback. The runs that they resume then
//! take their steps in turns, which keeps the code of each step in the processor's caches.
//! `js/bridge/wake.ts` is the other half.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::bindgen_prelude::Unknown;
use napi::{Env, JsValue, check_status, sys};
use napi_derive::napi;

use super::bridge::Bridge;

/// The part of the channel that stays on the environment's thread.
#[derive(Default)]
pub struct Wake {
    channel: Arc<Channel>,
    last_ticket: Cell<u32>,
}

#[derive(Default)]
struct Channel {
    function: Mutex<Function>,
    /// The tickets to deliver. Whoever adds the first calls the function.
    ended: Mutex<Vec<u32>>,
}

/// Null until it is opened, and again once the environment has begun to end.
struct Function(sys::napi_threadsafe_function);

// SAFETY: a thread-safe function may be called from any thread.
unsafe impl Send for Function {}

impl Default for Function {
    fn default() -> Self {
        Self(ptr::null_mut())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reports its number when dropped, so work that is cancelled or panics is reported too.
pub struct Ticket {
    pub number: u32,
    channel: Arc<Channel>,
}

impl Wake {
    pub fn ticket(&self) -> Ticket {
        self.last_ticket.set(self.last_ticket.get().wrapping_add(1));
        Ticket { number: self.last_ticket.get(), channel: self.channel.clone() }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut function = lock(&self.channel.function);
        if function.0.is_null() {
            return;
        }
        let mut ended = lock(&self.channel.ended);
        ended.push(self.number);
        if ended.len() > 1 {
            return;
        }
        drop(ended);
        let mode = sys::ThreadsafeFunctionCallMode::nonblocking;
        // SAFETY: `close` takes the lock and clears the pointer before the function is freed.
        if unsafe { sys::napi_call_threadsafe_function(function.0, ptr::null_mut(), mode) } != 0 {
            // A function that is closing must not be used again.
            *function = Function::default();
        }
    }
}

/// Opens the channel. `listener` is `(ticket) => void`, and must not throw.
#[napi]
fn wake_open(env: Env, listener: Unknown) -> napi::Result<()> {
    let channel = Bridge::of(env)?.wake.channel.clone();
    let name = env.create_string("DittoBackend")?;
    let mut function = ptr::null_mut();
    // SAFETY: the values belong to the current call, and `deliver` needs no context.
    check_status!(unsafe {
        sys::napi_create_threadsafe_function(
            env.raw(),
            listener.raw(),
            ptr::null_mut(),
            name.raw(),
            0,
            1,
            ptr::null_mut(),
            None,
            ptr::null_mut(),
            Some(deliver),
            &mut function,
        )
    })?;
    *lock(&channel.function) = Function(function);
    let data = Arc::into_raw(channel).cast_mut().cast();
    // SAFETY: `close` takes back the very reference that is given away here. Hooks run in reverse
    // order, so it precedes the one by which Node.js frees the function.
    check_status!(unsafe { sys::napi_add_env_cleanup_hook(env.raw(), Some(close), data) })
}

/// Says whether the channel keeps the event loop alive.
#[napi]
fn wake_hold(env: Env, hold: bool) -> napi::Result<()> {
    let bridge = Bridge::of(env)?;
    let function = lock(&bridge.wake.channel.function);
    let set =
        if hold { sys::napi_ref_threadsafe_function } else { sys::napi_unref_threadsafe_function };
    if !function.0.is_null() {
        // SAFETY: the function is live, and this is the thread that made it.
        unsafe { set(env.raw(), function.0) };
    }
    Ok(())
}

/// # Safety
/// Only for Node.js to call, as the callback of the function that `wake_open` makes.
unsafe extern "C" fn deliver(
    env: sys::napi_env,
    listener: sys::napi_value,
    _: *mut c_void,
    _: *mut c_void,
) {
    // It is null once the environment has gone.
    let Some(Ok(bridge)) = (!env.is_null()).then(|| Bridge::of(Env::from_raw(env))) else { return };
    let ended = std::mem::take(&mut *lock(&bridge.wake.channel.ended));
    for ticket in ended {
        let (mut number, mut answer) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: Node.js calls this on the environment's thread. The call fails only during
        // termination, when nobody is left to tell.
        unsafe {
            if sys::napi_create_uint32(env, ticket, &mut number) == 0 {
                sys::napi_call_function(env, listener, listener, 1, &number, &mut answer);
            }
        }
    }
}

/// # Safety
/// Only for Node.js to call, as the cleanup hook that `wake_open` adds.
unsafe extern "C" fn close(data: *mut c_void) {
    // SAFETY: Node.js calls this once, with the pointer from `wake_open`.
    let channel = unsafe { Arc::from_raw(data.cast_const().cast::<Channel>()) };
    let Function(function) = std::mem::take(&mut *lock(&channel.function));
    if !function.is_null() {
        let mode = sys::ThreadsafeFunctionReleaseMode::abort;
        // SAFETY: the function is still live, and no other thread can reach it any more.
        unsafe { sys::napi_release_threadsafe_function(function, mode) };
    }
}
