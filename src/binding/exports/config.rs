//! The config loaders.

use crate::config::{self, Environment, yaml};
use crate::error::Result;
use crate::value::{Function, Text, Value};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "fromSettings" => Function::new(|[env, names, settings]| load(env, &names, &settings)),
        "fromYaml" => Function::new(|[env, names, text]| {
            load(env, &names, &yaml::parse(&text.as_text().unwrap_or_default())?)
        }),
        _ => return None,
    })
}

fn load(variables: Value, names: &Value, settings: &Value) -> Result<Value> {
    config::load(&Environment { variables, names: texts(names)? }, settings)
}

pub(super) fn texts(list: &Value) -> Result<Vec<Text>> {
    Ok(list.items()?.unwrap_or_default().iter().filter_map(Value::as_text).collect())
}
