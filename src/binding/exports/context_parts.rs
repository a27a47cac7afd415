//! The CONTEXT Worker's rules one by one, for hosts that build strategies and Nodes of their own.

use crate::error::Result;
use crate::value::{Function, Value};
use crate::workers::context::canonical::{stable_id, text_content};
use crate::workers::context::execution::Execution;
use crate::workers::context::facts::{self, Facts, Metadata};
use crate::workers::context::list::{Item, List};
use crate::workers::context::policy::{MAX_LIMIT, Policy};
use crate::workers::context::rank::{Purpose, rank};
use crate::workers::context::shelf::Shelf;
use crate::workers::context::validate::{self, Path};
use crate::workers::context::{budget, compress, draft, load};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "stableId" => Function::new(|[shelf, prefix, value]| {
            stable_id(&prefix.to_js_string()?, &Shelf(shelf).read(&value)?)
        }),
        "textContent" => Function::new(|[shelf, it]| text_content(&Shelf(shelf).read(&it)?)),
        "inlineBytes" => Function::new(|[content]| facts::inline_bytes(&content)),
        "estimateTokens" => Function::task(|[shelf, content, execution]| async move {
            budget::estimate(&content, &Execution::new(Shelf(shelf), execution)?).await
        }),
        "number" => Function::new(|[field]| Ok(facts::number(&field))),
        "flag" => Function::new(|[field]| Ok(facts::flag(&field))),
        "isProtected" => Function::new(|[metadata]| Ok(Metadata::of(&metadata)?.is_protected)),
        "convert" => Function::new(|[shelf, it]| load::converted(&Shelf(shelf).read(&it)?)),
        "checkInline" => Function::new(|[shelf, item, policy]| {
            Facts::of(&Shelf(shelf).read(&item)?)?.check_inline(&Policy::read(&policy)?)
        }),
        "replaces" => Function::new(|[policy, id]| {
            draft::replaces(&Policy::resolve(&policy)?, &id.to_js_string()?)
        }),
        "rank" => Function::new(|[shelf, items, purpose, query]| {
            let (shelf, purpose) = (Shelf(shelf), Purpose::of(&purpose).unwrap_or(Purpose::Memory));
            Ok(indices(&rank(&List::unchecked(&shelf, &items)?, purpose, &shelf.read(&query)?)?))
        }),
        "prune" => Function::task(|[shelf, items, input, execution]| async move {
            let execution = Execution::new(Shelf(shelf), execution)?;
            let list = List::unchecked(&execution.shelf, &items)?;
            Ok(indices(&compress::prune(&list, &compress::budget(&input, &execution)?).await?))
        }),
        "checkPolicy" => Function::new(|[policy]| Policy::read(&policy).map(drop)),
        "checkShape" => Function::new(|[shelf, shape, value, name, max]| {
            let (shape, name) = (shape.to_js_string()?, name.to_js_string()?);
            check_shape(&Shelf(shelf), &shape, &value, Path::Root(&name), &max)
        }),
        _ => return None,
    })
}

fn indices(items: &[Item]) -> Value {
    items.iter().map(|item| item.index).collect()
}

fn check_shape(shelf: &Shelf, shape: &str, value: &Value, path: Path, max: &Value) -> Result<()> {
    match shape {
        "object" => validate::object(value, path),
        "nonempty" => validate::nonempty(value, path).map(drop),
        "integer" => {
            let max = max.as_number().map_or(MAX_LIMIT, |max| max as i64);
            validate::integer_up_to(value, path, max).map(drop)
        }
        "reference" => validate::reference(value, path),
        "context" => List::of_context(shelf, value, path).map(drop),
        "jsonObject" => validate::json_object(&shelf.read(value)?, path),
        "content" => validate::content(&shelf.read(value)?, path),
        "message" => validate::message(&shelf.read(value)?, path),
        "item" => validate::item(&shelf.read(value)?, path),
        "source" => validate::source(&shelf.read(value)?, path),
        "ingress" => validate::ingress(&shelf.read(value)?, path),
        _ => unreachable!("no shape is called {shape}"),
    }
}
