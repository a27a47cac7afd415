//! `RetrievalTargetRegistry`: which provider serves each target and strategy.

use super::errors::{failure, invalid_output};
use super::request::{self, Target};
use crate::error::Result;
use crate::value::{Object, Value};

/// A checked copy of the bindings, with `stand_in(provider, strategy)` in place of each provider.
pub fn table(targets: &Value, stand_in: &Value) -> Result<Value> {
    request::object(targets)?;
    let mut table = Object::default();
    for (name, binding) in targets.entries()?.unwrap_or_default().iter() {
        request::name(&name.into(), "target name")?;
        let [default, providers] = binding.fields(["defaultStrategy", "providers"])?;
        let default = request::name(&default, "defaultStrategy")?;
        let mut stand_ins = Object::default();
        for (strategy, provider) in providers.entries()?.unwrap_or_default().iter() {
            request::refuse_rag(&request::name(&strategy.into(), "strategy")?)?;
            check_provider(provider)?;
            stand_ins.insert(strategy, stand_in.call(&[provider.clone(), strategy.into()])?);
        }
        if !stand_ins.contains_key(&default) {
            return Err(failure("STRATEGY_UNSUPPORTED", "Default strategy is not registered"));
        }
        table.insert(name, object! { "defaultStrategy" => default, "providers" => stand_ins });
    }
    Ok(table.into())
}

pub fn resolve(table: &Value, target: &Value, strategy: &Value) -> Result<Value> {
    let binding = table.own_path(&[Target::checked(target)?.name])?;
    if binding.is_undefined() {
        return Err(failure("TARGET_NOT_FOUND", "Retrieval target is not registered"));
    }
    let [default, providers] = binding.fields(["defaultStrategy", "providers"])?;
    let selected = strategy.defined().unwrap_or(&default).as_text().unwrap_or_default();
    let unknown = "Search strategy is not registered for this target";
    let stand_in = providers.own_path(&[selected])?;
    stand_in.defined().cloned().ok_or_else(|| failure("STRATEGY_UNSUPPORTED", unknown))
}

/// What a stand-in does: both the provider and the caller get to see the selected strategy.
pub async fn search_as(
    provider: Value,
    strategy: Value,
    input: Value,
    context: Value,
) -> Result<Value> {
    let selected = object! { "strategy" => &strategy };
    let reply = provider.call_method_async("search", &[input.spread(&selected)?, context]).await?;
    let agrees = reply.get("strategy")?.defined().is_none_or(|named| named.is(&strategy));
    if !(agrees && (reply.is_object() || reply.is_array())) {
        return Err(invalid_output("Retrieval backend returned an invalid strategy"));
    }
    reply.spread(&selected)
}

pub fn check_provider(provider: &Value) -> Result<()> {
    if provider.get("search")?.is_function() {
        return Ok(());
    }
    Err(failure("PROVIDER_UNAVAILABLE", "Search provider is unavailable"))
}
