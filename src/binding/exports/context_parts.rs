//! The CONTEXT Worker's rules one by one, for hosts that build strategies and Nodes of their own.

use crate::binding::driver::internal;
use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::context::execution::Execution;
use crate::workers::context::host::ContextHost;
use crate::workers::context::item_info::{self, ItemInfo, Metadata};
use crate::workers::context::list::{Item, List};
use crate::workers::context::policy::{MAX_LIMIT, Policy};
use crate::workers::context::rank::{self, Purpose};
use crate::workers::context::validate::{self, Path};
use crate::workers::context::{budget, canonical, compress, draft, load};

exports![
    stable_id,
    text_content,
    inline_bytes,
    estimate_tokens,
    number,
    flag,
    is_protected,
    convert,
    check_inline,
    replaces,
    rank,
    prune,
    check_policy,
    check_shape
];

fn stable_id(host: ContextHost, prefix: Text, value: Value) -> Result<Text> {
    canonical::stable_id(&prefix, &host.read(&value)?)
}

fn text_content(host: ContextHost, content: Value) -> Result<Text> {
    canonical::text_content(&host.read(&content)?)
}

fn inline_bytes(content: Value) -> Result<usize> {
    item_info::inline_bytes(&content)
}

async fn estimate_tokens(host: ContextHost, content: Value, execution: Value) -> Result<u64> {
    budget::estimate(&content, &Execution::new(host, execution)?).await
}

fn number(field: Value) -> Result<f64> {
    Ok(item_info::number(&field))
}

fn flag(field: Value) -> Result<bool> {
    Ok(item_info::flag(&field))
}

fn is_protected(metadata: Value) -> Result<bool> {
    Ok(Metadata::of(&metadata)?.is_protected)
}

fn convert(host: ContextHost, source: Value) -> Result<Option<Value>> {
    load::converted(&host.read(&source)?)
}

fn check_inline(host: ContextHost, item: Value, policy: Value) -> Result<()> {
    ItemInfo::of(&host.read(&item)?)?.check_inline(&Policy::read(&policy)?)
}

fn replaces(policy: Value, id: Text) -> Result<bool> {
    draft::replaces(&Policy::resolve(&policy)?, &id)
}

fn rank(host: ContextHost, items: Value, purpose: Value, query: Value) -> Result<Value> {
    let purpose = Purpose::of(&purpose).unwrap_or(Purpose::Memory);
    Ok(indices(&rank::rank(&List::unchecked(&host, &items)?, purpose, &host.read(&query)?)?))
}

async fn prune(host: ContextHost, items: Value, input: Value, execution: Value) -> Result<Value> {
    let execution = Execution::new(host, execution)?;
    let list = List::unchecked(&execution.host, &items)?;
    Ok(indices(&compress::prune(&list, &compress::budget(&input, &execution)?).await?))
}

fn check_policy(policy: Value) -> Result<()> {
    Policy::read(&policy).map(drop)
}

fn indices(items: &[Item]) -> Value {
    items.iter().map(|item| item.index).collect()
}

fn check_shape(
    host: ContextHost,
    shape: Text,
    value: Value,
    name: Text,
    max: Option<f64>,
) -> Result<()> {
    let (value, path) = (&value, Path::Root(&name));
    match shape.as_str() {
        "object" => validate::object(value, path),
        "nonempty" => validate::nonempty(value, path).map(drop),
        "integer" => {
            let max = max.map_or(MAX_LIMIT, |max| max as i64);
            validate::integer_up_to(value, path, max).map(drop)
        }
        "reference" => validate::reference(value, path),
        "context" => List::of_context(&host, value, path).map(drop),
        "jsonObject" => validate::json_object(&host.read(value)?, path),
        "content" => validate::content(&host.read(value)?, path),
        "message" => validate::message(&host.read(value)?, path),
        "item" => validate::item(&host.read(value)?, path),
        "source" => validate::source(&host.read(value)?, path),
        "ingress" => validate::ingress(&host.read(value)?, path),
        _ => Err(internal(&format!("no shape is called {shape}"))),
    }
}
