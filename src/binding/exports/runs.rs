//! The run store.
//!
//! A function that is handed out lives as long as the store, so recordings and replays are not
//! objects of functions. The host names them by number.

use std::cell::RefCell;
use std::rc::Rc;

use slab::Slab;

use super::sqlite::method;
use crate::backends::sqlite::runs::{Beginning, Recording, Replay, Store};
use crate::error::{Error, Result};
use crate::value::{Function, Value};

exports![open];

struct Runs {
    store: Store,
    recordings: Numbered<Recording>,
    replays: Numbered<Replay>,
}

fn open(path: Value, anchor: Value) -> Result<Value> {
    let (recordings, replays) = (Numbered(RefCell::default()), Numbered(RefCell::default()));
    let runs = &Rc::new(Runs { store: Store::open(&path, &anchor)?, recordings, replays });
    Ok(object! {
        "create" => method(runs, async |it, [definition, input, options]| it.store.create(definition, input, options).await),
        "fork" => method(runs, async |it, [id, options]| it.store.fork(id, options).await),
        "list" => method(runs, async |it, [options]| it.store.list(options).await),
        "get" => method(runs, async |it, [id]| it.store.get(id).await),
        "calls" => method(runs, async |it, [id]| it.store.calls(id).await),
        "boundaries" => method(runs, async |it, [id]| it.store.boundaries(id).await),
        "prune" => method(runs, async |it, [options]| it.store.prune(options).await),
        "close" => method(runs, async |it, []| it.store.close().await.map(Value::from)),
        "recordings" => recording_functions(runs),
        "replays" => replay_functions(runs),
    })
}

fn recording_functions(runs: &Rc<Runs>) -> Value {
    object! {
        "begin" => method(runs, async |it, [id, definition, options]| {
            match it.store.begin(id, definition, options).await? {
                Beginning::Advance(recording, start) => {
                    start.spread(&object! { "number" => it.recordings.add(*recording) })
                }
                Beginning::Completed(result) => Ok(object! { "result" => result }),
            }
        }),
        "note" => method(runs, async |it, [number, event]| {
            it.recordings.get(&number)?.note(event).await.map(Value::from)
        }),
        "noteUpdate" => at_once(runs, |it, [number, update]| {
            it.recordings.get(&number)?.note_update(&update);
            Ok(Value::Undefined)
        }),
        "save" => method(runs, async |it, [number, checkpoint]| {
            it.recordings.get(&number)?.save(checkpoint).await.map(Value::from)
        }),
        "end" => method(runs, async |it, [number, outcome]| {
            it.recordings.remove(&number)?.end(outcome).await.map(Value::from)
        }),
    }
}

fn replay_functions(runs: &Rc<Runs>) -> Value {
    object! {
        "begin" => method(runs, async |it, [id]| {
            let replay = it.store.replay(id).await?;
            replay.setup()?.spread(&object! { "number" => it.replays.add(replay) })
        }),
        "answer" => at_once(runs, |it, [number, place, input]| it.replays.get(&number)?.answer(&place, &input)),
        "end" => at_once(runs, |it, [number, outcome]| it.replays.remove(&number)?.report(&outcome)),
    }
}

fn at_once<const N: usize>(
    runs: &Rc<Runs>,
    body: fn(&Runs, [Value; N]) -> Result<Value>,
) -> Function {
    let runs = runs.clone();
    Function::new(move |arguments| body(&runs, arguments))
}

struct Numbered<T>(RefCell<Slab<Rc<T>>>);

impl<T> Numbered<T> {
    fn add(&self, item: T) -> usize {
        self.0.borrow_mut().insert(item.into())
    }

    fn get(&self, number: &Value) -> Result<Rc<T>> {
        index(number).and_then(|at| self.0.borrow().get(at).cloned()).ok_or_else(ended)
    }

    fn remove(&self, number: &Value) -> Result<Rc<T>> {
        index(number).and_then(|at| self.0.borrow_mut().try_remove(at)).ok_or_else(ended)
    }
}

fn index(number: &Value) -> Option<usize> {
    number.as_integer()?.try_into().ok()
}

fn ended() -> Error {
    Error::new("Internal Ditto error: the run has ended")
}
