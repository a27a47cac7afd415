//! The state of one JavaScript environment, and the `unsafe` code that its own thread runs.
//!
//! Each `worker_thread` loads the addon for itself and gets its own bridge.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use napi::bindgen_prelude::Unknown;
use napi::{Env, check_status, sys};
use napi_derive::napi;
use rustc_hash::FxHashMap;

use super::buffer::{Buffer, reference};
use super::driver::{Status, internal};
use super::export::FINGERPRINT;
use super::scheduling::Scheduling;
use super::scope::Scope;
use super::tape::Writer;
use super::wake::Wake;
use crate::error::{Error, Result};

/// Asks the callback for a longer tape. Requests from the core are not negative.
/// Shared with JavaScript.
const GROW: i32 = -1;
/// The first word of the tape is set while JavaScript has a message to read. Shared with JavaScript.
const UNREAD: usize = 0;
/// An operation and its operands. Shared with JavaScript.
pub const REGISTER_COUNT: usize = 5;

pub struct Bridge {
    env: sys::napi_env,
    /// The one JavaScript function that the addon calls.
    callback: sys::napi_ref,
    /// Borrowed while Rust uses it, which keeps [`Bridge::call_back`] from running JavaScript.
    tape: RefCell<Buffer>,
    /// The numbers that go with a crossing, in either direction.
    registers: RefCell<Buffer>,
    writer: RefCell<Writer>,
    /// The scopes that JavaScript may come back to.
    pub scopes: RefCell<FxHashMap<i64, Rc<Scope>>>,
    pub scheduling: RefCell<Scheduling>,
    pub wake: Wake,
    /// What was given to `Host::soon`.
    pub jobs: RefCell<Vec<Box<dyn FnOnce()>>>,
    /// The scope and tape offset of the innermost crossing.
    pub current: Cell<(i64, usize)>,
}

/// Sets the environment up. `callback` finds a request and an offset in the registers, and leaves
/// a status there.
#[napi]
fn connect(
    env: Env,
    callback: Unknown,
    tape: Unknown,
    registers: Unknown,
    fingerprint: u32,
) -> napi::Result<()> {
    if fingerprint != FINGERPRINT {
        let problem =
            "Ditto's binary and its JavaScript come from different sources. Build both again.";
        return Err(napi::Error::from_reason(problem));
    }
    // I/O threads outlive the environment, as does the allocator's hook for a thread that ends.
    // Neither must find its code unloaded.
    napi::bindgen_prelude::retain_current_module_for_unload_safety();
    // SAFETY: `js/bridge` makes each buffer for this alone, and never detaches or resizes one.
    let (tape, registers) = unsafe { (Buffer::new(env, tape)?, Buffer::new(env, registers)?) };
    let bridge = Rc::new(Bridge {
        env: env.raw(),
        callback: reference(env, callback)?,
        tape: tape.into(),
        registers: registers.into(),
        writer: RefCell::default(),
        scopes: RefCell::default(),
        scheduling: RefCell::default(),
        wake: Wake::default(),
        jobs: RefCell::default(),
        current: Cell::default(),
    });
    let data = Rc::into_raw(bridge).cast_mut().cast();
    // SAFETY: `disconnect` takes back the very reference that is given away here.
    check_status!(unsafe {
        sys::napi_set_instance_data(env.raw(), data, Some(disconnect), ptr::null_mut())
    })
}

/// # Safety
/// Only for Node.js to call, as the finalizer that `connect` registers.
unsafe extern "C" fn disconnect(_: sys::napi_env, data: *mut c_void, _: *mut c_void) {
    // SAFETY: Node.js calls this once, with the pointer from `connect`.
    let bridge = unsafe { Rc::from_raw(data.cast_const().cast::<Bridge>()) };
    for scope in bridge.scopes.take().into_values() {
        scope.close();
    }
}

/// Replaces the tape with a longer or a shorter one.
#[napi]
fn attach(env: Env, tape: Unknown) -> napi::Result<()> {
    let bridge = Bridge::of(env)?;
    // SAFETY: as in `connect`, and the old tape belongs to this environment's bridge.
    unsafe { bridge.tape.replace(Buffer::new(env, tape)?).release(env) }
}

impl Bridge {
    pub fn of(env: Env) -> napi::Result<Rc<Self>> {
        let mut data = ptr::null_mut();
        // SAFETY: this only reads back what `connect` stored.
        check_status!(unsafe { sys::napi_get_instance_data(env.raw(), &mut data) })?;
        if data.is_null() {
            return Err(napi::Error::from_reason("The addon is not connected"));
        }
        // SAFETY: the pointer came from `Rc::into_raw`, and the environment still has its count.
        unsafe {
            Rc::increment_strong_count(data.cast::<Self>());
            Ok(Rc::from_raw(data.cast::<Self>()))
        }
    }

    /// Lends the tape from the current crossing's offset on. Calling JavaScript from `read` panics.
    pub fn read<T>(&self, read: impl FnOnce(&[i32]) -> T) -> T {
        self.with_tape(|tape| read(&tape[self.current.get().1..]))
    }

    /// Adds to the next message, and tells how many words that has.
    pub fn write(&self, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<usize> {
        let mut writer = self.writer.borrow_mut();
        if self.with_tape(|tape| std::mem::take(&mut tape[UNREAD])) != 0 {
            writer.forget_atoms();
        }
        writer.add(write).map(|()| writer.words.len())
    }

    /// Moves the message to the tape, at the current crossing's offset.
    pub fn post(&self) -> Result<()> {
        let mut writer = self.writer.borrow_mut();
        let start = self.current.get().1;
        let end = start + writer.words.len();
        self.with_tape(|tape| tape[UNREAD] = 1);
        // Growing runs no host code, so the writer can stay borrowed.
        let fits = end <= self.tape.borrow().len();
        let room = if fits { Ok(()) } else { self.call_back(GROW, end).map(drop) };
        if room.is_ok() {
            self.with_tape(|tape| tape[start..end].copy_from_slice(&writer.words));
        }
        writer.words.clear();
        writer.words.shrink_to(1 << 20);
        room
    }

    fn with_tape<T>(&self, visit: impl FnOnce(&mut [i32]) -> T) -> T {
        let mut tape = self.tape.borrow_mut();
        // SAFETY: the bridge is used only during a call from its environment. Code that is given no
        // `Env` reaches JavaScript only by `call_back`, which refuses while the tape is borrowed.
        visit(unsafe { tape.words() })
    }

    pub fn registers(&self) -> [f64; REGISTER_COUNT] {
        let mut registers = self.registers.borrow_mut();
        // SAFETY: the bridge is used only during a call from its environment, and this only copies.
        *bytemuck::from_bytes(bytemuck::cast_slice(unsafe { registers.words() }))
    }

    /// Sets the first registers.
    #[inline]
    pub fn set_registers(&self, numbers: &[f64]) {
        let words: &[i32] = bytemuck::cast_slice(numbers);
        // SAFETY: as in `registers`.
        unsafe { self.registers.borrow_mut().words()[..words.len()].copy_from_slice(words) }
    }

    /// The callback catches what host code throws, so it fails only when JavaScript cannot run: the
    /// stack or the memory is exhausted, or the thread is being terminated.
    pub fn call_back(&self, request: i32, offset: usize) -> Result<Status> {
        let env = self.env;
        let (mut callback, mut answer) = (ptr::null_mut(), ptr::null_mut());
        assert!(
            self.tape.try_borrow_mut().is_ok(),
            "JavaScript must not run while the tape is lent"
        );
        self.set_registers(&[request.into(), offset as f64]);
        // SAFETY: the bridge is used only during a call from this environment, on its thread, and
        // each value is used only after the call that made it succeeded.
        let succeeded = unsafe {
            let mut scope = ptr::null_mut();
            sys::napi_open_handle_scope(env, &mut scope);
            let succeeded = sys::napi_get_reference_value(env, self.callback, &mut callback) == 0
                && sys::napi_call_function(env, callback, callback, 0, ptr::null(), &mut answer)
                    == 0;
            if !succeeded {
                sys::napi_get_and_clear_last_exception(env, &mut answer);
            }
            sys::napi_close_handle_scope(env, scope);
            succeeded
        };
        if !succeeded {
            return Err(Error::of("RangeError", "Maximum call stack size or memory exceeded"));
        }
        let status = self.registers()[0] as usize;
        Status::from_repr(status).ok_or_else(|| internal("the host gave an unknown status"))
    }
}
