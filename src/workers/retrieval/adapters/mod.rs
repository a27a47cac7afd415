//! Using retrieval as the search of a MEMORY or CONTEXT Worker, in process or through a Runtime.

pub mod context;
pub mod memory;

use super::node::NODE;
use super::output::Output;
use super::ports::SearchProvider;
use super::request::Target;
use super::{Context, defaults};
use crate::error::Result;
use crate::value::Value;

/// Checked deep copies of an adapter's options: `{target, defaults}`.
pub fn snapshot(options: &Value) -> Result<Value> {
    let [target, defaults] = options.fields(["target", "defaults"])?;
    Target::checked(&target)?;
    Ok(object! { "target" => target.copied()?, "defaults" => defaults::snapshot(&defaults)? })
}

pub struct Adapter {
    options: Value,
    target: Value,
    defaults: Value,
    /// The `mapOutput` to use when the options have none.
    default_mapper: Value,
}

impl Adapter {
    /// `snapshot` is what the factory copied.
    pub fn new(options: Value, snapshot: &Value, default_mapper: Value) -> Result<Self> {
        let [target, defaults] = snapshot.fields(["target", "defaults"])?;
        Ok(Self { options, target, defaults, default_mapper })
    }

    /// Has the adapter's own provider search.
    async fn search(&self, request: Value, context: &Context) -> Result<Value> {
        let context = context.with_defaults(self.defaults.clone())?;
        self.options.get("provider")?.search(request, &context).await
    }

    /// Invokes the Node on the adapter's Runtime, or else on the one that the call came through.
    /// Gives its output, if it succeeded.
    async fn invoke(&self, request: Value, context: &Context) -> Result<Option<Value>> {
        let runtime = self.options.get("runtime")?;
        let runtime = if runtime.is_nullish() { context.value.get("runtime")? } else { runtime };
        let arguments = [NODE.into(), request, context.value.clone()];
        let result = runtime.call_method_async("invoke", &arguments).await?;
        let [status, output] = result.fields(["status", "output"])?;
        Ok((status == "success".into() && output.is_truthy()).then_some(output))
    }

    async fn map_output(&self, output: Output) -> Result<Value> {
        if self.options.get("mapOutput")?.is_nullish() {
            return self.default_mapper.call(&[output.into()]);
        }
        self.options.call_method_async("mapOutput", &[output.into()]).await
    }
}
