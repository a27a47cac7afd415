//! `RETRIEVAL.SEARCH`: finds the target's provider, searches once, and reports a `NodeResult`.

use super::errors::{self, failure};
use super::output::searched;
use super::{Context, defaults, registry, request};
use crate::error::Result;
use crate::telemetry::log;
use crate::value::Value;
use crate::workers::node_result;

pub const NODE: &str = "RETRIEVAL.SEARCH";

pub struct Search {
    pub registry: Value,
    /// The factory's, which win over the Runtime's.
    pub defaults: Value,
}

impl Search {
    pub fn new(registry: Value, defaults: &Value) -> Result<Self> {
        let defaults = defaults::snapshot(defaults)?;
        if !registry.get("resolve")?.is_function() {
            return Err(failure("PROVIDER_UNAVAILABLE", "A provider registry is required"));
        }
        Ok(Self { registry, defaults })
    }

    /// Gives a `NodeResult`, whatever goes wrong.
    pub async fn execute(
        &self,
        input: &Value,
        runtime_defaults: &Value,
        context: &Context,
    ) -> Value {
        let failed = |status, code: &str, message: &str| {
            node_result::failure(NODE.into(), status, code, message)
        };
        let outcome = self.run(input, runtime_defaults, context).await;
        if context.signal.check().is_err() {
            return failed("cancelled", "RETRIEVAL_CANCELLED", "Retrieval cancelled");
        }
        match outcome.map_err(|error| error.code_and_message(errors::CLASS).ok_or(error)) {
            Ok(output) => node_result::success(NODE.into(), output),
            Err(Ok((code, message))) => match code.as_str() {
                "RETRIEVAL_TIMEOUT" => failed("timeout", &code, &message),
                "RETRIEVAL_CANCELLED" => failed("cancelled", &code, &message),
                _ => failed("failed", &code, &message),
            },
            Err(Err(error)) => {
                log::swallowed("RETRIEVAL_BACKEND_ERROR", &error);
                failed("failed", "RETRIEVAL_BACKEND_ERROR", "Retrieval backend operation failed")
            }
        }
    }

    async fn run(
        &self,
        input: &Value,
        runtime_defaults: &Value,
        context: &Context,
    ) -> Result<Value> {
        request::check(input)?;
        defaults::check(runtime_defaults)?;
        let [target, strategy] = input.fields(["target", "strategy"])?;
        strategy.as_text().as_ref().map_or(Ok(()), request::refuse_rag)?;
        context.signal.check()?;
        let provider = self.registry.call_method("resolve", &[target, strategy])?;
        registry::check_provider(&provider)?;
        let context = context.with_defaults(defaults::merged(runtime_defaults, &self.defaults)?)?;
        Ok(searched(&provider, defaults::with_limit(input, &context)?, &context).await?.into())
    }
}
