//! The suite of every storage, on a real file.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::FutureExt;

use super::{RunFile, RunSession};
use crate::backends::sqlite::file::tests::TemporaryFile;
use crate::error::Result;
use crate::runs::tests::storage::check;
use crate::value::{Handle, Host, HostKind, Operand, Pending, Request, Signal, Value};

/// A host that can wait for other threads, and nothing else.
struct Waiter;

impl Host for Waiter {
    fn ask(&self, _: Request, _: &[Operand]) -> Result<Value> {
        unreachable!("it holds no value")
    }

    fn ask_into(&self, _: Request, _: &[Operand], _: &mut [Value]) -> Result<()> {
        unreachable!("it holds no value")
    }

    fn ask_and_wait(self: Rc<Self>, _: Request, _: &[Operand]) -> Pending {
        unreachable!("it holds no value")
    }

    fn expect_work(self: Rc<Self>, _: &Signal) -> (Box<dyn Send>, Pending) {
        let (ticket, ended) = tokio::sync::oneshot::channel::<()>();
        (Box::new(ticket), ended.map(|_| Ok(Value::Undefined)).boxed_local())
    }

    fn soon(&self, job: Box<dyn FnOnce()>) -> Result<()> {
        job();
        Ok(())
    }

    fn forget(&self, _: u32) {}
}

#[test]
fn a_sqlite_file_passes_the_suite() {
    let file = TemporaryFile::new();
    let anchor = Value::Host(Handle::new(Rc::new(Waiter), 0, HostKind::Object));
    let opened = RefCell::new(Vec::new());
    let open = || {
        let store = RunFile::open(&file.path().to_str().into(), &anchor).unwrap();
        let session = store.session().unwrap();
        opened.borrow_mut().push(store);
        session
    };
    let close = async |session: RunSession| {
        let is_its = |store: &RunFile| store.holders.ptr_eq(&session.holders);
        let at = opened.borrow().iter().position(is_its).unwrap();
        let store = opened.borrow_mut().remove(at);
        drop(session);
        store.close().await.unwrap();
    };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(check(open, close)).unwrap();
}
