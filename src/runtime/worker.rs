//! What makes a Node or Worker definition valid.

use indexmap::{IndexMap, IndexSet};

use crate::error::{Error, Result, ensure};
use crate::value::{Text, Value};

/// Whether `name` is two or more non-empty segments without whitespace, joined by dots.
pub fn is_qualified_node(name: &str) -> bool {
    name.contains('.') && !name.split('.').any(str::is_empty) && !name.contains(Text::is_space)
}

/// The looser test that registrations and envelopes pass: text on both sides of the first dot.
pub fn is_routable_node(name: &str) -> bool {
    name.split_once('.').is_some_and(|(prefix, rest)| !prefix.is_empty() && !rest.is_empty())
}

pub fn check_node(owner: &Value, node: &Value, handler: &Value) -> Result<()> {
    ensure(owner.as_nonblank().is_some(), "Node requires an owning Worker type")?;
    let node = node.as_text().filter(|node| is_qualified_node(node));
    let node = node.ok_or_else(|| Error::new("Node type must be a fully qualified leaf name"))?;
    if !handler.is_function() {
        return Err(Error::new(format!("Missing handler for {node}")));
    }
    Ok(())
}

/// A Worker's limit on calls at once; `None` when it has none.
pub fn concurrency(limit: &Value) -> Result<Option<u64>> {
    let invalid = || Error::new("Worker concurrency must be a positive integer");
    limit.defined().map(|limit| limit.as_positive().ok_or_else(invalid)).transpose()
}

pub struct Definition {
    pub handlers: IndexMap<Text, Value>,
    pub capabilities: IndexSet<Text>,
}

/// Checks the options of `defineWorker`, or with `is_scoped` those of `extendWorker`.
pub fn define(options: &Value, worker_type: &Value, is_scoped: bool) -> Result<Definition> {
    let [nodes, limit, expose] = options.fields(["nodes", "concurrency", "expose"])?;
    let mut nodes: Vec<_> = nodes.entries()?.unwrap_or_default().iter().cloned().collect();
    if is_scoped {
        let prefix = worker_type.to_js_string()?;
        for (path, _) in &mut nodes {
            ensure(!path.split('.').any(str::is_empty), "Expected a relative Node operation path")?;
            *path = format!("{prefix}.{path}").into();
        }
    }
    let owner =
        worker_type.as_nonblank().ok_or_else(|| Error::new("Worker type cannot be empty"))?;
    concurrency(&limit)?;
    let with_handler =
        |(node, entry): (Text, Value)| Ok((node.clone(), handler(&owner, &node, entry)?));
    let handlers: IndexMap<_, _> = nodes.into_iter().map(with_handler).collect::<Result<_>>()?;
    ensure(!handlers.is_empty(), "A Worker must implement at least one Node")?;

    let implemented = |node: &Value| node.as_text().filter(|node| handlers.contains_key(node));
    let capabilities: Option<IndexSet<_>> = match expose.present() {
        None => Some(handlers.keys().cloned().collect()),
        Some(list) => list.items()?.and_then(|nodes| nodes.iter().map(implemented).collect()),
    };
    let capabilities = capabilities
        .filter(|nodes| !nodes.is_empty())
        .ok_or_else(|| Error::new("Worker must expose at least one implemented Node"))?;
    Ok(Definition { handlers, capabilities })
}

/// An entry of `nodes` is a handler, or a definition made for this Node and this Worker.
fn handler(worker_type: &Text, node: &Text, mut entry: Value) -> Result<Value> {
    if !entry.is_function() {
        let [declared, owner, execute] = entry.fields(["type", "workerType", "execute"])?;
        if declared.as_text().as_ref() != Some(node) {
            return Err(Error::new(format!("Node definition does not match {node}")));
        }
        let owner = owner.to_js_string()?;
        if owner != *worker_type {
            let problem = format!("Node {node} belongs to Worker {owner}, not {worker_type}");
            return Err(Error::new(problem));
        }
        entry = execute;
    }
    check_node(&worker_type.into(), &node.into(), &entry)?;
    Ok(entry)
}

/// The distinct Nodes of a Worker that is being registered.
pub fn registered_nodes(id: &Text, worker_type: &Value, nodes: &Value) -> Result<IndexSet<Text>> {
    let routable = |node: &Value| node.as_text().filter(|node| is_routable_node(node));
    nodes
        .items()?
        .and_then(|nodes| nodes.iter().map(routable).collect::<Option<IndexSet<_>>>())
        .filter(|nodes| !nodes.is_empty() && worker_type.as_nonblank().is_some())
        .ok_or_else(|| Error::new(format!("Invalid capabilities for Worker {id}")))
}
