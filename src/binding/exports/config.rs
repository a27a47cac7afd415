//! The config loaders.

use crate::config::{self, Environment, yaml};
use crate::error::Result;
use crate::value::{Text, Value};

exports![from_settings, from_yaml, chosen_timeout];

fn from_settings(env: Value, names: Value, settings: Value) -> Result<Value> {
    load(env, &names, &settings)
}

fn from_yaml(env: Value, names: Value, text: Text) -> Result<Value> {
    load(env, &names, &yaml::parse(&text)?)
}

fn chosen_timeout(loaded: Value) -> Result<Value> {
    config::chosen_timeout(&loaded)
}

fn load(variables: Value, names: &Value, settings: &Value) -> Result<Value> {
    config::load(&Environment { variables, names: texts(names)? }, settings)
}

pub(super) fn texts(list: &Value) -> Result<Vec<Text>> {
    Ok(list.items()?.unwrap_or_default().iter().filter_map(Value::as_text).collect())
}
