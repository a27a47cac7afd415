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

use super::bridge::{Bridge, REGISTER_COUNT};
use super::driver::{self, Status};

/// Declares `Operation`, and how to read one from the registers: its number, then its operands.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident { $($operand:ident: $type:ty),* },)*) => {
        enum Operation {
            $($(#[$doc])* $name { $($operand: $type),* },)*
        }

        impl Operation {
            fn read([number, operands @ ..]: [i64; REGISTER_COUNT]) -> Option<Self> {
                #[derive(strum::FromRepr)]
                enum Number { $($name,)* }
                Some(match Number::from_repr(number as usize)? {
                    $(Number::$name => {
                        let [$($operand,)* ..] = operands;
                        Self::$name { $($operand: $operand as $type),* }
                    })*
                })
            }
        }
    };
}

operations! {
    CallExport { scope: i64, task: i64, number: usize, offset: u32 },
    CallFunction { scope: i64, task: i64, number: usize, offset: u32 },
    /// The promise that a task waits for has been fulfilled.
    Fulfil { scope: i64, task: i64, wait: u32, offset: u32 },
    /// It has been rejected.
    Fail { scope: i64, task: i64, wait: u32, offset: u32 },
    Release { scope: i64 },
    TakeSlot { router: usize, node: usize, pinned: i32 },
    ReleaseSlot { router: usize, worker: usize },
    /// Does what the core has put off with `Host::soon`.
    RunJobs {},
}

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
        bridge.set_registers(&[answer.into()]);
        Ok(())
    };
    let panicked = |_| Err("Internal Ditto error: the core panicked");
    if let Err(problem) = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked) {
        // Throwing fails only in a thread that is being terminated.
        let _unheard = env.throw_error(problem, None);
    }
    ptr::null_mut()
}

fn perform(bridge: &Rc<Bridge>) -> Result<i32, &'static str> {
    let registers = bridge.registers().map(|it| it as i64);
    let scheduling = || bridge.scheduling.borrow_mut();
    let retained = |scope| {
        let found = bridge.scopes.borrow().get(&scope).cloned();
        found.ok_or("The call that made this function has ended")
    };
    Ok(match Operation::read(registers).ok_or("Internal Ditto error: unknown operation")? {
        Operation::CallExport { scope, task, number, offset } => {
            driver::call_export(bridge, scope, task, number, offset) as i32
        }
        Operation::CallFunction { scope, task, number, offset } => {
            driver::call_function(&*retained(scope)?, task, number, offset) as i32
        }
        Operation::Fulfil { scope, task, wait, offset } => {
            driver::settle(&*retained(scope)?, task, wait, Status::Returned, offset) as i32
        }
        Operation::Fail { scope, task, wait, offset } => {
            driver::settle(&*retained(scope)?, task, wait, Status::Threw, offset) as i32
        }
        Operation::Release { scope } => {
            driver::release(bridge, scope);
            0
        }
        Operation::TakeSlot { router, node, pinned } => {
            scheduling().take_slot(router, node, pinned)
        }
        Operation::ReleaseSlot { router, worker } => {
            scheduling().release_slot(router, worker).into()
        }
        Operation::RunJobs {} => {
            bridge.jobs.take().into_iter().for_each(|job| job());
            0
        }
    })
}
