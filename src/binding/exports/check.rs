//! The problems of what the `ditto` command reads.

use super::config::texts;
use crate::check::definition::{self, Offer, Offered};
use crate::check::{environment, json_text, settings};
use crate::config::Environment;
use crate::error::Result;
use crate::text::secret::masked_line;
use crate::value::{Function, Value};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "json" => Function::new(|[text]| Ok(json_text::problem(&text.to_js_string()?))),
        "definition" => Function::new(|[text, workers]| {
            let offer = workers.defined().map(offer).transpose()?;
            definition::problems(&text.to_js_string()?, offer.as_ref()).map(Value::from_iter)
        }),
        "mask" => Function::new(|[line]| Ok(masked_line(&line.to_js_string()?))),
        "locate" => Function::new(|[text, diagnostic]| {
            definition::locate(&text.to_js_string()?, &diagnostic)
        }),
        "config" => Function::new(|[variables, names, text]| {
            let (in_file, settings) = settings::problems(&text.to_js_string()?)?;
            let environment = Environment { variables, names: texts(&names)? };
            let in_environment = environment::problems(&environment, &settings)?;
            Ok(array![Value::from_iter(in_file), Value::from_iter(in_environment)])
        }),
        _ => return None,
    })
}

fn offer(source: &Value) -> Result<Offer> {
    let [workers, is_complete] = source.fields(["workers", "isComplete"])?;
    let read = |worker: &Value| {
        let [key, node_types, needs_listing] =
            worker.fields(["key", "nodeTypes", "needsListing"])?;
        let (key, node_types) = (key.to_js_string()?, texts(&node_types)?);
        Ok(Offered { key, node_types, needs_listing: needs_listing.is_truthy() })
    };
    let workers = workers.items()?.unwrap_or_default().iter().map(read).collect::<Result<_>>()?;
    Ok(Offer { workers, is_complete: is_complete.is_truthy() })
}
