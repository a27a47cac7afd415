//! Runs of Graphs that were written in code.

use crate::agent::code_run::CodeRun;
use crate::binding::dispatch::HostDispatch;
use crate::error::Result;
use crate::runtime::observer::Observer;
use crate::runtime::schedule;
use crate::value::{Signal, Value};

exports![run_graph];

/// `hooks` are the run's options, unless it has neither `checkpoint` nor `onApproval`.
async fn run_graph(
    host: Value,
    topology: Value,
    traits: Value,
    concurrency: Value,
    configured_concurrency: Value,
    signal: Signal,
    hooks: Value,
    observer: Observer,
) -> Result<Value> {
    let concurrency = schedule::concurrency(&concurrency, &configured_concurrency)?;
    signal.check()?;
    let is_observed = observer.is_present();
    let dispatch =
        HostDispatch { host: host.clone(), is_watched: false, is_observed, is_traced: false };
    let run = CodeRun::new(host, &traits)?;
    run.conduct(&dispatch, &topology, concurrency, signal, hooks, observer).await
}
