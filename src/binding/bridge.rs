//! The state of one JavaScript environment, and the `unsafe` code that its own thread runs.
//!
//! Each `worker_thread` loads the addon for itself and gets its own bridge.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use napi::bindgen_prelude::Unknown;
use napi::{Env, JsValue, check_status, sys};
use napi_derive::napi;
use rustc_hash::FxHashMap;

use super::driver::{Status, internal};
use super::export::FINGERPRINT;
use super::machines::Machines;
use super::scope::Scope;
use super::tape::Writer;
use super::wake::Wake;
use crate::error::{Error, Result};

/// Asks the gate for a longer tape. Requests from the core are not negative.
/// Shared with JavaScript.
const GROW: i32 = -1;
/// The first word of the tape is set while JavaScript has a frame to read. Shared with JavaScript.
const UNREAD: usize = 0;
/// An operation and its operands. Shared with JavaScript.
pub const REGISTER_COUNT: usize = 5;

pub struct Bridge {
    env: sys::napi_env,
    /// The one JavaScript function that the addon calls.
    gate: sys::napi_ref,
    tape: Cell<Buffer>,
    /// The numbers that go with a crossing, in either direction.
    registers: Buffer,
    writer: RefCell<Writer>,
    /// The scopes that JavaScript may come back to.
    pub scopes: RefCell<FxHashMap<i64, Rc<Scope>>>,
    pub machines: RefCell<Machines>,
    pub wake: Wake,
    /// What was given to `Host::soon`.
    pub jobs: RefCell<Vec<Box<dyn FnOnce()>>>,
    /// The scope and tape offset of the innermost crossing.
    pub current: Cell<(i64, usize)>,
}

/// An `ArrayBuffer` that both sides use.
#[derive(Clone, Copy)]
struct Buffer {
    words: *mut i32,
    length: usize,
    /// Keeps the memory of `words` alive.
    owner: sys::napi_ref,
}

/// Sets the environment up. `gate` finds a request, an offset and a wait in the registers, and
/// leaves a status there.
#[napi]
fn connect(
    env: Env,
    gate: Unknown,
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
    let bridge = Rc::new(Bridge {
        env: env.raw(),
        gate: reference(env, gate)?,
        tape: Cell::new(Buffer::of(env, tape)?),
        registers: Buffer::of(env, registers)?,
        writer: RefCell::default(),
        scopes: RefCell::default(),
        machines: RefCell::default(),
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
    let old = Bridge::of(env)?.tape.replace(Buffer::of(env, tape)?);
    // SAFETY: the reference is live, and nothing points into the old tape during a crossing.
    check_status!(unsafe { sys::napi_delete_reference(env.raw(), old.owner) })
}

fn reference(env: Env, value: Unknown) -> napi::Result<sys::napi_ref> {
    let mut reference = ptr::null_mut();
    // SAFETY: `value` is an argument of the current call in this environment.
    check_status!(unsafe {
        sys::napi_create_reference(env.raw(), value.raw(), 1, &mut reference)
    })?;
    Ok(reference)
}

impl Buffer {
    fn of(env: Env, buffer: Unknown) -> napi::Result<Self> {
        let (mut data, mut bytes) = (ptr::null_mut(), 0);
        // SAFETY: Node.js checks that `buffer` is an `ArrayBuffer`, and only writes the two outputs.
        check_status!(unsafe {
            sys::napi_get_arraybuffer_info(env.raw(), buffer.raw(), &mut data, &mut bytes)
        })?;
        // An empty or detached buffer may have a null address, of which no slice can be made.
        if bytes == 0 {
            return Err(napi::Error::from_reason("The buffer is empty"));
        }
        Ok(Self { words: data.cast(), length: bytes / 4, owner: reference(env, buffer)? })
    }

    fn lend<T>(self, visit: impl FnOnce(&mut [i32]) -> T) -> T {
        // SAFETY: `words` starts a whole, nonempty buffer, so it is aligned and not null. `owner`
        // keeps that alive, and the module that made it never detaches or shares it. No `visit`
        // runs JavaScript or nests, so this is the only access meanwhile.
        visit(unsafe { std::slice::from_raw_parts_mut(self.words, self.length) })
    }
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

    /// Lends the tape from the current crossing's offset on. `read` must not call JavaScript.
    pub fn read<T>(&self, read: impl FnOnce(&[i32]) -> T) -> T {
        self.with_tape(|tape| read(&tape[self.current.get().1..]))
    }

    /// Puts what `write` produces on the tape, at the current crossing's offset.
    pub fn write(&self, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        let mut writer = self.writer.borrow_mut();
        if self.with_tape(|tape| std::mem::replace(&mut tape[UNREAD], 1)) != 0 {
            writer.forget_atoms();
        }
        write(&mut writer)?;
        let start = self.current.get().1;
        let end = start + writer.words.len();
        if end > self.tape.get().length {
            // Growing runs no host code, so the writer can stay borrowed.
            self.call_gate(GROW, end, 0)?;
        }
        self.with_tape(|tape| tape[start..end].copy_from_slice(&writer.words));
        if writer.words.capacity() > 1 << 20 {
            writer.words = Vec::new();
        }
        Ok(())
    }

    fn with_tape<T>(&self, visit: impl FnOnce(&mut [i32]) -> T) -> T {
        self.tape.get().lend(visit)
    }

    /// `visit` must not call JavaScript.
    pub fn with_registers<T>(&self, visit: impl FnOnce(&mut [f64; REGISTER_COUNT]) -> T) -> T {
        self.registers
            .lend(|words| visit(bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(words))))
    }

    /// The gate catches what host code throws, so it fails only when JavaScript cannot run: the
    /// stack or the memory is exhausted, or the thread is being terminated.
    pub fn call_gate(&self, request: i32, offset: usize, wait: u32) -> Result<Status> {
        let env = self.env;
        let (mut gate, mut answer) = (ptr::null_mut(), ptr::null_mut());
        let numbers = [request.into(), offset as f64, wait.into()];
        self.with_registers(|registers| registers[..3].copy_from_slice(&numbers));
        // SAFETY: the bridge is used only during a call from this environment, on its thread, and
        // each value is used only after the call that made it succeeded.
        let succeeded = unsafe {
            let mut scope = ptr::null_mut();
            sys::napi_open_handle_scope(env, &mut scope);
            let succeeded = sys::napi_get_reference_value(env, self.gate, &mut gate) == 0
                && sys::napi_call_function(env, gate, gate, 0, ptr::null(), &mut answer) == 0;
            if !succeeded {
                sys::napi_get_and_clear_last_exception(env, &mut answer);
            }
            sys::napi_close_handle_scope(env, scope);
            succeeded
        };
        if !succeeded {
            return Err(Error::of("RangeError", "Maximum call stack size or memory exceeded"));
        }
        let status = self.with_registers(|registers| registers[0] as usize);
        Status::from_repr(status).ok_or_else(|| internal("the host gave an unknown status"))
    }
}
