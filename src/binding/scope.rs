//! What one call, or one long-lived object, owns on the Rust side: its suspended tasks, their
//! waits, and the functions that it handed out. JavaScript holds the host values of the scope, and
//! says when the scope ends.

use std::cell::{Cell, RefCell};
use std::future::ready;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use rustc_hash::FxHashMap;

use super::bridge::Bridge;
use super::driver::{Status, internal};
use super::tape::{Reader, Slots, Writer};
use crate::error::{Error, Result};
use crate::value::{
    Arguments, Function, Handle, Host, HostKind, Operand, Pending, Request, Signal, Value,
};

/// Waits that have more words than this between them are not held back for a later message.
const MAX_UNSENT_WORDS: usize = 4096;

pub struct Scope {
    bridge: Rc<Bridge>,
    id: i64,
    /// For making handles, which keep their scope alive.
    this: std::rc::Weak<Self>,
    /// Slots that JavaScript has yet to be told are free.
    forgotten: RefCell<Vec<i32>>,
    pub functions: RefCell<Vec<Function>>,
    pub tasks: RefCell<FxHashMap<i64, Pending>>,
    waits: RefCell<FxHashMap<u32, Wait>>,
    last_wait: Cell<u32>,
    /// How many of the last waits JavaScript has yet to be told of.
    unsent_waits: Cell<u32>,
}

enum Wait {
    Open(Option<Waker>),
    Settled(Result<Value>),
}

impl Scope {
    pub fn new(bridge: Rc<Bridge>, id: i64) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            bridge,
            id,
            this: this.clone(),
            forgotten: RefCell::default(),
            functions: RefCell::default(),
            tasks: RefCell::default(),
            waits: RefCell::default(),
            last_wait: Cell::new(0),
            unsent_waits: Cell::new(0),
        })
    }

    /// Keeps the scope until JavaScript releases it. Most synchronous calls never need this.
    pub fn retain(&self) {
        self.bridge.scopes.borrow_mut().entry(self.id).or_insert_with(|| self.shared());
    }

    /// Drops what the scope owns. All of that may hold handles, which point back at the scope.
    pub fn close(&self) {
        drop((self.tasks.take(), self.functions.take(), self.waits.take()));
    }

    /// Makes this the scope of the innermost crossing while `work` runs.
    pub fn entered<T>(&self, offset: u32, work: impl FnOnce() -> T) -> T {
        let outer = self.bridge.current.replace((self.id, offset as usize));
        let outcome = work();
        self.bridge.current.set(outer);
        outcome
    }

    /// Reads what a host function or promise gave: a value, or something thrown.
    pub fn read_outcome(&self, status: Status) -> Result<Value> {
        let value = self.bridge.read(|words| Reader { words, slots: self }.single());
        if status == Status::Threw { Err(Error::Thrown(value)) } else { Ok(value) }
    }

    /// Ends the crossing's last message with its answer.
    pub fn answer(&self, value: &Value) -> Result<()> {
        self.end_message(|writer| writer.value(value, 0, self))?;
        self.unsent_waits.set(0);
        self.bridge.post()
    }

    fn end_message(&self, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<usize> {
        self.bridge.write(|writer| {
            writer.words.push(0);
            write(writer)?;
            let mut forgotten = self.forgotten.borrow_mut();
            writer.words.push(forgotten.len() as i32);
            writer.words.extend(forgotten.drain(..));
            Ok(())
        })
    }

    /// Records the outcome of a wait, unless nobody waits for it any more.
    pub fn settle(&self, wait: u32, outcome: Result<Value>) {
        let mut waits = self.waits.borrow_mut();
        if let Some(state) = waits.get_mut(&wait)
            && let Wait::Open(Some(waker)) = std::mem::replace(state, Wait::Settled(outcome))
        {
            waker.wake();
        }
    }

    fn send(&self, request: Request, operands: &[Operand]) -> Result<Status> {
        let offset = self.offset()?;
        self.end_message(|writer| writer.operands(operands, self))?;
        let (last, count) = (self.last_wait.get(), self.unsent_waits.take());
        let sent = self.bridge.post().and_then(|()| self.bridge.call_back(request as i32, offset));
        // The waits of a message that did not arrive would never end.
        sent.inspect_err(|error| {
            (0..count).for_each(|back| self.settle(last.wrapping_sub(back), Err(error.clone())));
        })
    }

    /// Most waits are the last thing that a task does before it gives way. So a wait goes with the
    /// next message, and costs no crossing of its own.
    fn begin_wait(&self, request: Request, operands: &[Operand]) -> Result<u32> {
        self.offset()?;
        let id = self.last_wait.get().checked_add(1).unwrap_or(1);
        let words = self.bridge.write(|writer| {
            writer.words.extend([id as i32, request as i32]);
            writer.operands(operands, self)
        })?;
        self.last_wait.set(id);
        self.unsent_waits.set(self.unsent_waits.get() + 1);
        self.waits.borrow_mut().insert(id, Wait::Open(None));
        if words > MAX_UNSENT_WORDS {
            self.send_waits();
        }
        Ok(id)
    }

    fn send_waits(&self) {
        let _fails_those_waits = self.send(Request::Itself, &[]);
    }

    fn offset(&self) -> Result<usize> {
        let (current, offset) = self.bridge.current.get();
        if current == self.id {
            Ok(offset)
        } else {
            Err(internal("a handle was used outside its scope"))
        }
    }

    fn shared(&self) -> Rc<Self> {
        self.this.upgrade().expect("a borrowed scope is alive")
    }
}

impl Host for Scope {
    fn ask(&self, request: Request, operands: &[Operand]) -> Result<Value> {
        self.read_outcome(self.send(request, operands)?)
    }

    fn ask_into(
        &self,
        request: Request,
        operands: &[Operand],
        answers: &mut [Value],
    ) -> Result<()> {
        match self.send(request, operands)? {
            Status::Returned => {
                self.bridge.read(|words| Reader { words, slots: self }.elements(answers))
            }
            failed => drop(self.read_outcome(failed)?),
        }
        Ok(())
    }

    fn ask_and_wait(self: Rc<Self>, request: Request, operands: &[Operand]) -> Pending {
        match self.begin_wait(request, operands) {
            Ok(id) => Box::pin(Waiting { scope: self, id }),
            Err(error) => Box::pin(ready(Err(error))),
        }
    }

    fn expect_work(self: Rc<Self>, signal: &Signal) -> (Box<dyn Send>, Pending) {
        let ticket = self.bridge.wake.ticket();
        let operands = [Operand::One(&ticket.number.into()), Operand::One(&signal.0)];
        let ended = self.clone().ask_and_wait(Request::Ended, &operands);
        // JavaScript must be listening before another thread has the ticket.
        self.send_waits();
        (Box::new(ticket), ended)
    }

    fn soon(&self, job: Box<dyn FnOnce()>) -> Result<()> {
        if self.bridge.jobs.borrow().is_empty() {
            self.ask(Request::Soon, &[])?;
        }
        self.bridge.jobs.borrow_mut().push(job);
        Ok(())
    }

    fn forget(&self, slot: u32) {
        self.forgotten.borrow_mut().push(slot as i32);
    }
}

/// They are the frame that the current crossing begins with.
impl Arguments for Scope {
    fn count(&self) -> usize {
        self.bridge.read(|words| words[0] as usize)
    }

    fn fill(&self, places: &mut [Value]) {
        self.bridge.read(|words| Reader { words, slots: self }.frame(places));
    }
}

impl Slots for Scope {
    fn handle(&self, slot: u32, kind: HostKind) -> Handle {
        Handle::new(self.shared(), slot, kind)
    }

    fn owns(&self, handle: &Handle) -> bool {
        std::ptr::addr_eq(Rc::as_ptr(handle.host()), self)
    }

    fn export(&self, function: &Function) -> u32 {
        self.retain();
        let mut functions = self.functions.borrow_mut();
        functions.push(function.clone());
        functions.len() as u32 - 1
    }
}

/// Withdraws its wait when dropped, so that a late settlement finds nobody.
struct Waiting {
    scope: Rc<Scope>,
    id: u32,
}

impl Future for Waiting {
    type Output = Result<Value>;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<Value>> {
        let mut waits = self.scope.waits.borrow_mut();
        let Some(wait) = waits.get_mut(&self.id) else { return Poll::Pending };
        if let Wait::Settled(outcome) = std::mem::replace(wait, Wait::Open(None)) {
            return Poll::Ready(outcome);
        }
        *wait = Wait::Open(Some(context.waker().clone()));
        Poll::Pending
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let _unclaimed = self.scope.waits.borrow_mut().remove(&self.id);
    }
}
