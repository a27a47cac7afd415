//! Getting vectors from the host, for a query and for the records that still lack one.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::{ERROR_CLASS, Refusal, Tables};
use crate::backends::Io;
use crate::error::{Error, Result};
use crate::value::{Text, Value};
use crate::workers::memory::sections::Section;
use crate::workers::retrieval::Context;
use crate::workers::retrieval::defaults::BATCH_SIZE;
use crate::workers::retrieval::embedding::Embedder;

pub struct Embedding {
    /// The name that vectors are stored under.
    pub model: Text,
    /// An object with an `embed` method.
    provider: Option<Value>,
    batch_size: Value,
    /// Held while records are embedded, so that searches at the same time pay for each only once.
    embedding_lock: Arc<Mutex<()>>,
    io: Io,
}

impl Embedding {
    pub fn of(options: &Value) -> Result<Self> {
        let io = Io::of(options)?;
        let provider = match options.get("embed")? {
            embed if embed.is_undefined() => None,
            embed if embed.is_function() => Some(options.clone()),
            embed if embed.get("embed")?.is_function() => Some(embed),
            _ => {
                return Err(Error::of(
                    "TypeError",
                    "embed must be a function or an EmbeddingProvider",
                ));
            }
        };
        let [batch_size, model] = options.fields(["embeddingBatchSize", "embeddingModel"])?;
        let model = (model.defined().map_or(Some("".into()), Value::as_text))
            .ok_or_else(|| Error::of("TypeError", "embeddingModel must be a string"))?;
        Ok(Self { model, provider, batch_size, embedding_lock: Arc::default(), io })
    }

    pub fn is_available(&self) -> bool {
        self.provider.is_some()
    }

    /// The vector of `query`, once every record of `section` has its own.
    pub async fn prepare(
        &self,
        tables: &impl Tables,
        section: Section,
        query: &Text,
        signal: Value,
    ) -> Result<Option<UnitVector>> {
        let context = Context::new(object! { "signal" =>? signal })?;
        let mut embedder = self.embedder(&context)?;
        if query.is_blank() {
            return Ok(None);
        }
        let vector = embed(&mut embedder, &[query.into()], "query").await?.pop();
        self.catch_up(tables, section, &mut embedder, &KnownVectors::default()).await?;
        Ok(vector)
    }

    pub fn embedder<'a>(&'a self, context: &'a Context) -> Result<Embedder<'a, Value>> {
        let provider = self.provider.as_ref().ok_or(Refusal {
            code: "UNSUPPORTED_STRATEGY",
            message: "Vector and hybrid search need the embed option",
        })?;
        Embedder::new(provider, self.batch_size.clone(), Value::Undefined, context)
            .map_err(as_memory_error)
    }

    /// Stores a vector for each record of `section` that lacks one.
    pub async fn catch_up(
        &self,
        tables: &impl Tables,
        section: Section,
        embedder: &mut Embedder<'_, Value>,
        known: &KnownVectors,
    ) -> Result<()> {
        let io = self.io.until(embedder.context.signal.clone());
        let _guard = io.run(self.embedding_lock.clone().lock_owned()).await?;
        let mut after = 0;
        loop {
            let batch = tables.unembedded(section, after, BATCH_SIZE as u32).await?;
            let Some(&(last, _)) = batch.last() else { return Ok(()) };
            after = last;
            let is_last = batch.len() < BATCH_SIZE as usize;
            let is_due = |text: &str| !text.trim().is_empty() && !known.0.contains_key(text);
            let texts = batch.iter().filter(|(_, text)| is_due(text));
            let texts: Vec<_> = texts.map(|(_, text)| Text::from_utf8(text).into()).collect();
            let mut made = embed(embedder, &texts, "document").await?.into_iter();
            let mut vector_of =
                |text: &str| if is_due(text) { made.next() } else { known.0.get(text).cloned() };
            let vectors: Vec<_> =
                batch.iter().map(|(document, text)| (*document, vector_of(text))).collect();
            tables.store_vectors(section, vectors).await?;
            // Waiting for an empty batch could take for ever beside a steady writer.
            if is_last {
                return Ok(());
            }
        }
    }
}

/// Of length 1, or all zeros.
#[derive(Clone)]
pub struct UnitVector(pub Vec<f32>);

impl UnitVector {
    fn new(components: &[f64]) -> Self {
        // Scaled first, so that no square overflows or vanishes.
        let largest = components.iter().fold(f64::MIN_POSITIVE, |most, it| most.max(it.abs()));
        let length = components.iter().map(|it| (it / largest).powi(2)).sum::<f64>().sqrt();
        let length = length.max(f64::MIN_POSITIVE);
        Self(components.iter().map(|it| (it / largest / length) as f32).collect())
    }

    /// `stored` is the dimensions of the vectors that it would meet, and `most` what the database
    /// can hold, with the words for that.
    pub fn check(&self, stored: Option<usize>, most: (usize, &'static str)) -> Result<(), Refusal> {
        let message = match self.0.len() {
            length if length > most.0 => most.1,
            length if stored.is_some_and(|stored| stored != length) => {
                "Stored embeddings have other dimensions: give a new model its own embeddingModel"
            }
            _ => return Ok(()),
        };
        Err(Refusal { code: "INVALID_EMBEDDING", message })
    }
}

/// Vectors that were made before their records were written, by text.
#[derive(Default)]
pub struct KnownVectors(HashMap<String, UnitVector>);

impl KnownVectors {
    pub async fn of(embedder: &mut Embedder<'_, Value>, texts: Vec<String>) -> Result<Self> {
        let values: Vec<_> = texts.iter().map(|text| Text::from_utf8(text).into()).collect();
        Ok(Self(texts.into_iter().zip(embed(embedder, &values, "document").await?).collect()))
    }
}

async fn embed(
    embedder: &mut Embedder<'_, Value>,
    texts: &[Value],
    purpose: &str,
) -> Result<Vec<UnitVector>> {
    let vectors = embedder.embed(texts, purpose, |_, components| UnitVector::new(&components));
    vectors.await.map_err(as_memory_error)
}

/// Our complaints about a vector. What the host threw stays as it is.
fn as_memory_error(error: Error) -> Error {
    match error {
        Error::Raised(raised) => Error::coded(ERROR_CLASS, "INVALID_EMBEDDING", &raised.message),
        thrown => thrown,
    }
}
