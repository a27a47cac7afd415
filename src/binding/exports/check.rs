//! The problems of what the `ditto` command reads.

use super::config::texts;
use crate::check::definition::{self, Offer};
use crate::check::{environment, json_text, settings};
use crate::config::Environment;
use crate::error::Result;
use crate::value::{Function, Value};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "json" => Function::new(|[text]| Ok(json_text::problem(&text.to_js_string()?))),
        "definition" => Function::new(|[text, workers]| {
            let offer = workers.defined().map(offer).transpose()?;
            definition::problems(&text.to_js_string()?, offer.as_ref()).map(Value::from_iter)
        }),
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

fn offer(workers: &Value) -> Result<Offer> {
    let [keys, node_types, is_complete] = workers.fields(["keys", "nodeTypes", "isComplete"])?;
    let (keys, node_types) = (texts(&keys)?, texts(&node_types)?);
    Ok(Offer { keys, node_types, is_complete: is_complete.is_truthy() })
}
