//! The way in for what every Node call does. `js/bridge/entry.ts` is the other half.
//!
//! A `#[napi]` function spends more on its arguments than these operations do on their work. So
//! they share one bare function, which finds their numbers in the registers and answers there.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::rc::Rc;

use napi::bindgen_prelude::{FromNapiValue, Unknown};
use napi::{Env, check_status, sys};
use napi_derive::napi;

use super::bridge::Bridge;
use super::driver;

/// Gives the function `() => void`.
#[napi]
fn entry(env: &Env) -> napi::Result<Unknown<'_>> {
    let (raw, mut function) = (env.raw(), ptr::null_mut());
    // SAFETY: the name is as long as stated, `enter` needs no data, and the function is used only
    // once it has been made.
    unsafe {
        let (name, data) = (c"enter".as_ptr(), ptr::null_mut());
        check_status!(sys::napi_create_function(raw, name, 5, Some(enter), data, &mut function))?;
        Unknown::from_napi_value(raw, function)
    }
}

/// # Safety
/// Only for Node.js to call, as the function that `entry` makes.
unsafe extern "C" fn enter(env: sys::napi_env, _: sys::napi_callback_info) -> sys::napi_value {
    let env = Env::from_raw(env);
    let work = || {
        let bridge = Bridge::of(env).map_err(|_| "The addon is not connected")?;
        let answer = perform(&bridge)?;
        bridge.with_registers(|registers| registers[0] = answer.into());
        Ok(())
    };
    let panicked = |_| Err("Internal Ditto error: the core panicked");
    if let Err(problem) = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked) {
        // Throwing fails only in a thread that is being terminated.
        let _unheard = env.throw_error(problem, None);
    }
    ptr::null_mut()
}

/// The cases are those of `Operation` in `js/bridge/entry.ts`.
fn perform(bridge: &Rc<Bridge>) -> Result<i32, &'static str> {
    let [operation, first, second, third, fourth] =
        bridge.with_registers(|it| it.map(|it| it as i64));
    let (scope, task, offset) = (first, second, fourth as u32);
    let machines = || bridge.machines.borrow_mut();
    let retained = || {
        let found = bridge.scopes.borrow().get(&scope).cloned();
        found.ok_or("The call that made this function has ended")
    };
    Ok(match operation {
        0 => driver::call_export(bridge, scope, task, third as usize, offset),
        1 => driver::call_function(&*retained()?, task, third as usize, offset),
        2 => driver::settle(&*retained()?, task, third as u32, driver::RETURNED, offset),
        3 => driver::settle(&*retained()?, task, third as u32, driver::THREW, offset),
        4 => {
            driver::release(bridge, scope);
            0
        }
        5 => machines().take_slot(first as usize, second as usize, third as i32),
        6 => machines().release_slot(first as usize, second as usize).into(),
        7 => machines().next_task(first as usize),
        8 => machines().finish_task(first as usize, second as u32, third != 0),
        _ => {
            bridge.jobs.take().into_iter().for_each(|job| job());
            0
        }
    })
}
