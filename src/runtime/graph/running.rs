//! The futures that are under way, of which only those that were woken are polled.
//!
//! `FuturesUnordered` does the same for any thread. Its allocation and atomic steps for each future
//! were a tenth of the cost of a Node, so here a place and its waker serve one future after another.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

pub struct Running<F> {
    places: Vec<(Pin<Box<Option<F>>>, Waker)>,
    vacant: Vec<usize>,
    /// The places to poll next, in order.
    due: VecDeque<usize>,
    woken: Arc<Mutex<Woken>>,
}

#[derive(Default)]
struct Woken {
    places: VecDeque<usize>,
    /// Present while the owner waits.
    owner: Option<Waker>,
}

struct Place(usize, Arc<Mutex<Woken>>);

impl Wake for Place {
    fn wake(self: Arc<Self>) {
        let mut woken = lock(&self.1);
        woken.places.push_back(self.0);
        let owner = woken.owner.take();
        drop(woken);
        owner.into_iter().for_each(Waker::wake);
    }
}

fn lock(woken: &Mutex<Woken>) -> MutexGuard<'_, Woken> {
    woken.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<F> Default for Running<F> {
    fn default() -> Self {
        Self { places: Vec::new(), vacant: Vec::new(), due: VecDeque::new(), woken: Arc::default() }
    }
}

impl<F: Future> Running<F> {
    pub fn is_empty(&self) -> bool {
        self.vacant.len() == self.places.len()
    }

    /// Futures are first polled in the order in which they were pushed.
    pub fn push(&mut self, future: F) {
        let at = self.vacant.pop().unwrap_or_else(|| {
            let waker = Arc::new(Place(self.places.len(), self.woken.clone())).into();
            self.places.push((Box::pin(None), waker));
            self.places.len() - 1
        });
        self.places[at].0.set(Some(future));
        self.due.push_back(at);
    }

    /// The output of the next to end, or nothing if none is under way.
    pub fn next(&mut self) -> impl Future<Output = Option<F::Output>> {
        poll_fn(|context| self.poll_next(context.waker()))
    }

    /// It is pending only once each future waits for something else.
    pub fn poll_next(&mut self, owner: &Waker) -> Poll<Option<F::Output>> {
        while !self.is_empty() {
            let Some(at) = self.due.pop_front() else {
                let mut woken = lock(&self.woken);
                if woken.places.is_empty() {
                    woken.owner = Some(owner.clone());
                    return Poll::Pending;
                }
                std::mem::swap(&mut self.due, &mut woken.places);
                continue;
            };
            // A waker may outlive its future, so the place may be vacant by now.
            let (place, waker) = &mut self.places[at];
            if let Some(future) = place.as_mut().as_pin_mut()
                && let Poll::Ready(output) = future.poll(&mut Context::from_waker(waker))
            {
                place.set(None);
                self.vacant.push(at);
                return Poll::Ready(Some(output));
            }
        }
        Poll::Ready(None)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_future_that_wakes_itself_goes_on_after_the_others() {
        let yielding = |mut turns: u32, name| {
            poll_fn(move |context| {
                let Some(left) = turns.checked_sub(1) else { return Poll::Ready(name) };
                turns = left;
                context.waker().wake_by_ref();
                Poll::Pending
            })
        };
        let mut running = Running::default();
        for (turns, name) in [(3, 'a'), (0, 'b'), (1, 'c')] {
            running.push(yielding(turns, name));
        }
        let ended = [(); 4].map(|()| running.poll_next(Waker::noop()));
        assert_eq!(ended, [Some('b'), Some('c'), Some('a'), None].map(Poll::Ready));
    }

    #[test]
    fn only_what_was_woken_is_polled_and_a_late_wake_does_no_harm() {
        let polls = RefCell::new(Vec::new());
        let waiting = |name, is_ready| {
            let polls = &polls;
            poll_fn(move |context| {
                polls.borrow_mut().push((name, context.waker().clone()));
                if is_ready { Poll::Ready(name) } else { Poll::Pending }
            })
        };
        let mut running = Running::default();
        for (name, is) in [('a', true), ('b', false), ('c', false)] {
            running.push(waiting(name, is));
        }
        assert_eq!(running.poll_next(Waker::noop()), Poll::Ready(Some('a')));
        assert_eq!(running.poll_next(Waker::noop()), Poll::Pending);
        polls.take().into_iter().filter(|(name, _)| *name != 'b').for_each(|(_, it)| it.wake());
        assert_eq!(running.poll_next(Waker::noop()), Poll::Pending);
        assert_eq!(polls.take().iter().map(|(name, _)| *name).collect::<String>(), "c");
    }
}
