//! Vectors, and getting them from an embedding provider in batches.

use super::Context;
use super::defaults::{BATCH_SIZE, MAX_BATCH_SIZE};
use super::errors::{invalid_embedding, invalid_input};
use super::ports::EmbeddingProvider;
use crate::error::Result;
use crate::value::Value;

/// The components of a nonempty array of finite numbers, of length `dimensions` if that is defined.
pub fn components(vector: &Value, dimensions: &Value) -> Result<Vec<f64>> {
    let fits =
        |length: usize| length > 0 && dimensions.defined().is_none_or(|n| *n == length.into());
    let items = vector.items()?.filter(|items| fits(items.len())).ok_or_else(|| {
        invalid_embedding("Embedding must contain finite numbers with consistent dimensions")
    })?;
    let components: Option<_> = items.iter().map(Value::as_finite).collect();
    components.ok_or_else(|| invalid_embedding("Embedding components must be finite numbers"))
}

/// `embedContents`: the provider's own vectors, in the order of the contents.
pub async fn embed_contents(
    provider: &impl EmbeddingProvider,
    input: &Value,
    options: &Value,
    context: &Context,
) -> Result<Value> {
    context.signal.check()?;
    let [contents, purpose] = input.fields(["contents", "purpose"])?;
    let purpose = purpose.as_text().filter(|purpose| *purpose == "query" || *purpose == "document");
    let (contents, purpose) =
        contents.items()?.zip(purpose).ok_or_else(|| invalid_input("Invalid embedding input"))?;
    let [batch_size, dimensions] = options.fields(["batchSize", "dimensions"])?;
    let mut embedder = Embedder::new(provider, batch_size, dimensions, context)?;
    Ok(embedder.embed(&contents, &purpose, |vector, _| vector.clone()).await?.into())
}

/// Holds every vector that it gets to one length: the stated one, or else that of the first.
pub struct Embedder<'a, P> {
    provider: &'a P,
    pub context: &'a Context,
    batch_size: usize,
    dimensions: Value,
}

impl<'a, P: EmbeddingProvider> Embedder<'a, P> {
    /// An undefined option falls back to the context's defaults.
    pub fn new(
        provider: &'a P,
        batch_size: Value,
        dimensions: Value,
        context: &'a Context,
    ) -> Result<Self> {
        let batch_size = context.setting(batch_size, "embedding", "batchSize")?;
        let dimensions = context.setting(dimensions, "embedding", "dimensions")?;
        let batch_size = (batch_size.defined().map_or(Some(BATCH_SIZE), Value::as_positive))
            .filter(|&size| size <= MAX_BATCH_SIZE)
            .filter(|_| dimensions.is_undefined() || dimensions.as_positive().is_some())
            .ok_or_else(|| invalid_input("Invalid embedding batch size or dimensions"))?;
        Ok(Self { provider, context, batch_size: batch_size as usize, dimensions })
    }

    /// Embeds one batch after another. `keep` reduces each vector and its components to what the
    /// caller needs, so a vector is read once and its components do not pile up.
    pub async fn embed<T>(
        &mut self,
        contents: &[Value],
        purpose: &str,
        keep: impl Fn(&Value, Vec<f64>) -> T,
    ) -> Result<Vec<T>> {
        let mut kept = Vec::with_capacity(contents.len());
        for batch in contents.chunks(self.batch_size) {
            self.context.signal.check()?;
            let reply = self.provider.embed(batch.iter().collect(), purpose, self.context).await?;
            self.context.signal.check()?;
            let vectors = (reply.items()?.filter(|vectors| vectors.len() == batch.len()))
                .ok_or_else(|| invalid_embedding("Embedding count does not match input count"))?;
            for vector in vectors.iter() {
                let components = components(vector, &self.dimensions)?;
                self.dimensions = components.len().into();
                kept.push(keep(vector, components));
            }
        }
        Ok(kept)
    }
}
