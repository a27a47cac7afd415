//! The CONTEXT Worker's rules one by one, for hosts that build strategies and Nodes of their own.

use crate::error::Result;
use crate::value::{Function, Value};
use crate::workers::context::canonical::{stable_id, text_content};
use crate::workers::context::execution::Execution;
use crate::workers::context::host::ContextHost;
use crate::workers::context::item_info::{self, ItemInfo, Metadata};
use crate::workers::context::list::{Item, List};
use crate::workers::context::policy::{MAX_LIMIT, Policy};
use crate::workers::context::rank::{Purpose, rank};
use crate::workers::context::validate::{self, Path};
use crate::workers::context::{budget, compress, draft, load};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "stableId" => Function::new(|[host, prefix, value]| {
            stable_id(&prefix.to_js_string()?, &ContextHost(host).read(&value)?)
        }),
        "textContent" => Function::new(|[host, it]| text_content(&ContextHost(host).read(&it)?)),
        "inlineBytes" => Function::new(|[content]| item_info::inline_bytes(&content)),
        "estimateTokens" => Function::task(|[host, content, execution]| async move {
            budget::estimate(&content, &Execution::new(ContextHost(host), execution)?).await
        }),
        "number" => Function::new(|[field]| Ok(item_info::number(&field))),
        "flag" => Function::new(|[field]| Ok(item_info::flag(&field))),
        "isProtected" => Function::new(|[metadata]| Ok(Metadata::of(&metadata)?.is_protected)),
        "convert" => Function::new(|[host, it]| load::converted(&ContextHost(host).read(&it)?)),
        "checkInline" => Function::new(|[host, item, policy]| {
            ItemInfo::of(&ContextHost(host).read(&item)?)?.check_inline(&Policy::read(&policy)?)
        }),
        "replaces" => Function::new(|[policy, id]| {
            draft::replaces(&Policy::resolve(&policy)?, &id.to_js_string()?)
        }),
        "rank" => Function::new(|[host, items, purpose, query]| {
            let (host, purpose) =
                (ContextHost(host), Purpose::of(&purpose).unwrap_or(Purpose::Memory));
            Ok(indices(&rank(&List::unchecked(&host, &items)?, purpose, &host.read(&query)?)?))
        }),
        "prune" => Function::task(|[host, items, input, execution]| async move {
            let execution = Execution::new(ContextHost(host), execution)?;
            let list = List::unchecked(&execution.host, &items)?;
            Ok(indices(&compress::prune(&list, &compress::budget(&input, &execution)?).await?))
        }),
        "checkPolicy" => Function::new(|[policy]| Policy::read(&policy).map(drop)),
        "checkShape" => Function::new(|[host, shape, value, name, max]| {
            let (shape, name) = (shape.to_js_string()?, name.to_js_string()?);
            check_shape(&ContextHost(host), &shape, &value, Path::Root(&name), &max)
        }),
        _ => return None,
    })
}

fn indices(items: &[Item]) -> Value {
    items.iter().map(|item| item.index).collect()
}

fn check_shape(
    host: &ContextHost,
    shape: &str,
    value: &Value,
    path: Path,
    max: &Value,
) -> Result<()> {
    match shape {
        "object" => validate::object(value, path),
        "nonempty" => validate::nonempty(value, path).map(drop),
        "integer" => {
            let max = max.as_number().map_or(MAX_LIMIT, |max| max as i64);
            validate::integer_up_to(value, path, max).map(drop)
        }
        "reference" => validate::reference(value, path),
        "context" => List::of_context(host, value, path).map(drop),
        "jsonObject" => validate::json_object(&host.read(value)?, path),
        "content" => validate::content(&host.read(value)?, path),
        "message" => validate::message(&host.read(value)?, path),
        "item" => validate::item(&host.read(value)?, path),
        "source" => validate::source(&host.read(value)?, path),
        "ingress" => validate::ingress(&host.read(value)?, path),
        _ => unreachable!("no shape is called {shape}"),
    }
}
