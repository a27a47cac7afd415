//! One call of a Node, on the Context in its input or on the one cached under its scope.

use super::compress::compress;
use super::errors::{coded, require};
use super::execution::Execution;
use super::host::ContextHost;
use super::list::List;
use super::load::load;
use super::scope::ContextScope;
use super::select::select;
use super::stores::{Stored, expected_version};
use super::update::update;
use super::validate::{self, Path};
use crate::error::Result;
use crate::value::{Text, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Node {
    Load,
    Select,
    Update,
    Compress,
}

impl Node {
    pub fn named(name: &Value) -> Result<Self> {
        match name.as_text().as_deref() {
            Some("CONTEXT.LOAD") => Ok(Self::Load),
            Some("CONTEXT.SELECT") => Ok(Self::Select),
            Some("CONTEXT.UPDATE") => Ok(Self::Update),
            Some("CONTEXT.COMPRESS") => Ok(Self::Compress),
            _ => Err(coded("UNKNOWN_NODE", "Unknown Context node")),
        }
    }

    /// Runs the Node on the Context in its input, whether or not there is a scope.
    pub async fn run(self, input: &Value, execution: &Execution) -> Result<Value> {
        validate::object(input, Path::Root("input"))?;
        self.run_inline(input, &input.get("context")?, execution).await
    }

    async fn run_inline(
        self,
        input: &Value,
        context: &Value,
        execution: &Execution,
    ) -> Result<Value> {
        let context = match self {
            Self::Load => List::default(),
            _ => List::of_context(&execution.host, context, Path::Root("context"))?,
        };
        self.run_on(input, &context, execution).await
    }

    async fn run_on(self, input: &Value, context: &List, execution: &Execution) -> Result<Value> {
        match self {
            Self::Load => load(input, execution).await,
            Self::Select => select(input, context, execution).await,
            Self::Update => update(input, context, execution),
            Self::Compress => compress(input, context, execution).await,
        }
    }
}

/// A call through the client or the Worker. `options` is the caller's own `{ signal, runtime }`.
pub async fn call(
    name: &Value,
    input: Value,
    options: Value,
    execution: Execution,
) -> Result<Value> {
    execution.signal.check()?;
    let node = Node::named(name)?;
    validate::object(&input, Path::Root("input"))?;
    let [scope, expected, context] = input.fields(["scope", "expectedVersion", "context"])?;
    let only_reads = node == Node::Load && !has_sources(&input)?;
    if scope.is_undefined() {
        require(expected.is_undefined(), "expectedVersion requires scope")?;
        let output = node.run_inline(&input, &context, &execution).await?;
        // The work may not have waited at all, yet an abort right after the call must count.
        execution.signal.0.settled().await?;
        return execution.signal.check().map(|()| output);
    }

    ContextScope::read(&scope)?;
    require(context.is_undefined(), "Pass either context or scope, not both")?;
    let expected = expected_version(&expected)?;
    let [store, queue] = execution.services(["stateStore", "operationQueue"])?;
    let store = store.ok_or_else(|| {
        coded("STATE_STORE_UNAVAILABLE", "Configure a Context state store or Redis client")
    })?;
    let scope = execution.host.frozen_copy(&scope)?;
    let Some(queue) = queue else {
        let scoped = Scoped { node, only_reads, input, scope, expected, store, options, execution };
        return scoped.run().await;
    };
    let parts =
        array![name, only_reads, input, &scope, expected, store, &options, &execution.options];
    let operation = execution.host.operation(&parts)?;
    queue.call_method_async("enqueue", &[scope, operation, options]).await
}

/// The operation that [`call`] gave a queue. It is a call of its own, as a queue that has stopped
/// waiting, at a timeout say, may still run it.
pub async fn run_queued(host: ContextHost, parts: [Value; 8]) -> Result<Value> {
    let [name, only_reads, input, scope, expected, store, options, execution] = parts;
    let execution = Execution::new(host, execution)?;
    execution.signal.check()?;
    let (node, only_reads, expected) =
        (Node::named(&name)?, only_reads.is_truthy(), expected.as_text());
    Scoped { node, only_reads, input, scope, expected, store, options, execution }.run().await
}

/// Whether a LOAD has sources, without which it cannot be asked to resolve them.
fn has_sources(input: &Value) -> Result<bool> {
    let [sources, resolve] = input.fields(["sources", "resolveReferences"])?;
    let is_flag = resolve.is_undefined() || resolve.as_bool().is_some();
    require(is_flag, "resolveReferences must be a boolean")?;
    require(sources.is_defined() || !resolve.is_truthy(), "resolveReferences requires sources")?;
    Ok(sources.is_defined())
}

/// One read of the store, the Node's work, and at most one write. A conflict is not retried.
struct Scoped {
    node: Node,
    /// A LOAD without sources.
    only_reads: bool,
    input: Value,
    scope: Value,
    expected: Option<Text>,
    store: Value,
    options: Value,
    execution: Execution,
}

impl Scoped {
    async fn run(&self) -> Result<Value> {
        let Execution { host, signal, .. } = &self.execution;
        let (version, context) = match self.read().await? {
            Some(Stored { version, context }) => (Some(version), context),
            None => (None, List::default()),
        };
        if self.expected.is_some() && self.expected != version {
            return Err(coded("STATE_CONFLICT", "Context version changed or expired"));
        }
        if version.is_none() && (self.node != Node::Load || self.only_reads) {
            let problem = "Context is absent or expired; initialize it with LOAD";
            return Err(coded("CONTEXT_NOT_FOUND", problem));
        }
        if self.only_reads {
            return context.to_context(host);
        }

        let output = self.node.run_on(&self.input, &context, &self.execution).await?;
        signal.check()?;
        if self.node != Node::Select {
            let write = [self.scope.clone(), version.into(), output.clone(), self.options.clone()];
            self.store.call_method_async("compareAndSet", &write).await?;
            context.retire();
            signal.check()?;
        }
        Ok(output)
    }

    async fn read(&self) -> Result<Option<Stored>> {
        let arguments = [self.scope.clone(), self.options.clone()];
        let state = self.store.call_method_async("get", &arguments).await?;
        self.execution.signal.check()?;
        let invalid = |_| coded("INVALID_STATE", "Context store returned invalid state");
        let read = |state| Stored::read(&self.execution.host, state).map_err(invalid);
        state.defined().map(read).transpose()
    }
}
