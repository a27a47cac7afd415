//! Memory that both sides use: the tape and the registers.

use std::ptr;

use napi::bindgen_prelude::Unknown;
use napi::{Env, JsValue, check_status, sys};

/// An `ArrayBuffer`, which this keeps alive.
pub struct Buffer {
    words: *mut i32,
    length: usize,
    owner: sys::napi_ref,
}

impl Buffer {
    /// # Safety
    /// JavaScript must never detach or resize `buffer`, and no other `Buffer` may be made of it.
    pub unsafe fn new(env: Env, buffer: Unknown) -> napi::Result<Self> {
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

    pub fn len(&self) -> usize {
        self.length
    }

    /// # Safety
    /// The environment must be alive, and none of its JavaScript may run while the slice is.
    pub unsafe fn words(&mut self) -> &mut [i32] {
        // SAFETY: `words` starts a whole, nonempty buffer, so it is aligned and not null, and
        // `owner` keeps that alive. `&mut self` keeps Rust out meanwhile, and the caller JavaScript.
        unsafe { std::slice::from_raw_parts_mut(self.words, self.length) }
    }

    /// Lets JavaScript collect the buffer. One that is only dropped goes with its environment.
    ///
    /// # Safety
    /// `env` must be the environment that this was made in.
    pub unsafe fn release(self, env: Env) -> napi::Result<()> {
        // SAFETY: the reference is live, and is not used again.
        check_status!(unsafe { sys::napi_delete_reference(env.raw(), self.owner) })
    }
}

pub fn reference(env: Env, value: Unknown) -> napi::Result<sys::napi_ref> {
    let mut reference = ptr::null_mut();
    // SAFETY: `value` is an argument of the current call in this environment.
    check_status!(unsafe {
        sys::napi_create_reference(env.raw(), value.raw(), 1, &mut reference)
    })?;
    Ok(reference)
}
