//! An executor in which a seed decides what happens next.

use std::cell::RefCell;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use tokio::sync::oneshot;

pub struct World {
    random: RefCell<fastrand::Rng>,
    waiting: RefCell<Vec<oneshot::Sender<()>>>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed).into(), waiting: RefCell::default() }
    }

    pub fn one_in(&self, count: u32) -> bool {
        self.random.borrow_mut().u32(..count) == 0
    }

    /// Waits until this is picked from among all that wait.
    pub async fn turn(&self) {
        let (sender, receiver) = oneshot::channel();
        self.waiting.borrow_mut().push(sender);
        receiver.await.unwrap();
    }

    pub fn finish<T>(&self, work: impl Future<Output = T>) -> T {
        self.run_for(usize::MAX, work).unwrap()
    }

    /// Drops `work` where it stands after so many `turns`, as a crash would. Like the binding, it
    /// polls only when a wait has ended, and has no waker.
    pub fn run_for<T>(&self, turns: usize, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        self.waiting.take();
        for _ in 0..=turns {
            if let Poll::Ready(outcome) =
                work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                return Some(outcome);
            }
            let count = self.waiting.borrow().len();
            assert!(count > 0, "the work waits for nothing");
            let picked = self.random.borrow_mut().usize(..count);
            let _withdrawn = self.waiting.borrow_mut().swap_remove(picked).send(());
        }
        None
    }
}
