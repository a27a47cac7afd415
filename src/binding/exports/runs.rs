//! The run store. Its runs are tasks of the store's own scope, since they wait for its I/O.

use std::rc::Rc;

use super::sqlite::method;
use crate::agent::run::{AgentRun, RunOptions};
use crate::agent::{Plan, cache};
use crate::backends::hosted::runs::HostedRuns;
use crate::backends::sqlite::runs::RunFile;
use crate::binding::dispatch::HostDispatch;
use crate::error::Result;
use crate::runs::storage::Storage;
use crate::runs::{Advance, Store};
use crate::value::{Function, Value};

exports![open, open_hosted];

struct Runs {
    place: Place,
    anchor: Value,
}

enum Place {
    File(Rc<RunFile>),
    Hosted(HostedRuns),
}

impl Runs {
    /// Closing waits for `work`, however many operations that takes.
    async fn with(&self, work: impl AsyncFnOnce(&Store) -> Result<Value>) -> Result<Value> {
        let storage: &dyn Storage = match &self.place {
            Place::File(file) => &file.session()?,
            Place::Hosted(storage) => storage,
        };
        work(&Store { storage, anchor: &self.anchor }).await
    }

    /// Starts a run on `input`, or goes on with the one whose id that is. The other arguments are
    /// the `Conduct` of `js/runtime/agent/run.ts`.
    async fn advance(&self, is_new: bool, arguments: [Value; 9]) -> Result<Value> {
        let [number, source, host, options, concurrency, flags @ .., subject] = arguments;
        let [is_watched, is_traced, is_observed] = flags.map(|it| it.is_truthy());
        let dispatch = &HostDispatch { host, is_watched, is_observed, is_traced };
        let (plan, options) = (plan(&number, &source)?, &RunOptions::read(options, concurrency)?);
        let preflight = &|| dispatch.host.call_method("place", &[]).map(drop);
        self.with(async |store| {
            let agent = AgentRun { plan, dispatch, options, lends_to: None };
            let advance = Advance { store, agent, preflight };
            if is_new { advance.run(&subject).await } else { advance.resume(&subject).await }
        })
        .await
    }
}

fn plan(number: &Value, source: &Value) -> Result<Rc<Plan>> {
    cache::get(number.as_integer().unwrap_or_default(), source)
}

fn operation<const N: usize>(
    runs: &Rc<Runs>,
    body: impl AsyncFn(&Store, [Value; N]) -> Result<Value> + Copy + 'static,
) -> Function {
    method(runs, async move |it, arguments| {
        it.with(async |store| body(store, arguments).await).await
    })
}

fn open(path: Value, anchor: Value) -> Result<Value> {
    let file = Rc::new(RunFile::open(&path, &anchor)?);
    let close = method(&file, async |file, []| file.close().await.map(Value::from));
    operations(Runs { place: Place::File(file), anchor }).spread(&object! { "close" => close })
}

/// `storage` is the `RunStorage` of `js/backends/hosted.ts`, which also sees to closing.
fn open_hosted(storage: Value) -> Result<Value> {
    Ok(operations(Runs { place: Place::Hosted(HostedRuns::new(storage.clone())), anchor: storage }))
}

fn operations(runs: Runs) -> Value {
    let runs = &Rc::new(runs);
    object! {
        "run" => method(runs, async |it, arguments| it.advance(true, arguments).await),
        "resume" => method(runs, async |it, arguments| it.advance(false, arguments).await),
        "create" => operation(runs, async |it, [number, source, input, options]| {
            it.create(&*plan(&number, &source)?, &input, &options).await
        }),
        "replay" => operation(runs, async |it, [id, number, source]| {
            it.replay(&id, source.defined().map(|it| plan(&number, it)).transpose()?).await
        }),
        "fork" => operation(runs, async |it, [id, options]| it.fork(&id, &options).await),
        "list" => operation(runs, async |it, [options]| it.list(&options).await),
        "get" => operation(runs, async |it, [id]| it.get(&id).await),
        "calls" => operation(runs, async |it, [id, page]| it.calls(&id, &page).await),
        "boundaries" => operation(runs, async |it, [id, page]| it.boundaries(&id, &page).await),
        "events" => operation(runs, async |it, [id, page]| it.events(&id, &page).await),
        "cancel" => operation(runs, async |it, [id]| it.cancel(&id).await),
        "prune" => operation(runs, async |it, [options]| it.prune(&options).await),
    }
}
