//! Getting vectors from the host, for a query and for the records that still lack one.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::vectors::UnitVector;
use super::{ERROR_CLASS, State, refusal};
use crate::backends::sqlite::database::Session;
use crate::error::{Error, Result};
use crate::value::{Text, Value};
use crate::workers::retrieval::Context;
use crate::workers::retrieval::defaults::BATCH_SIZE;
use crate::workers::retrieval::embedding::Embedder;

pub struct Embedding {
    /// An object with an `embed` method.
    provider: Option<Value>,
    /// Held while records are embedded, so that searches at the same time pay for each only once.
    embedding_lock: Arc<Mutex<()>>,
}

impl Embedding {
    pub fn of(options: &Value) -> Result<Self> {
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
        Ok(Self { provider, embedding_lock: Arc::default() })
    }

    /// The vector of `query`, once every record has its own.
    pub async fn prepare(
        &self,
        session: &Session<State>,
        query: &Text,
        signal: Value,
    ) -> Result<Option<UnitVector>> {
        let provider = self.provider.as_ref().ok_or_else(|| {
            refusal("UNSUPPORTED_STRATEGY", "Vector and hybrid search need the embed option")
        })?;
        if query.is_blank() {
            return Ok(None);
        }
        let context = Context::new(object! { "signal" =>? signal })?;
        let mut embedder = Embedder::new(provider, Value::Undefined, Value::Undefined, &context)?;
        let mut embed = async |texts: &[Value], purpose| {
            let vectors =
                embedder.embed(texts, purpose, |_, components| UnitVector::new(&components));
            vectors.await.map_err(as_memory_error)
        };
        let vector = embed(&[query.into()], "query").await?.pop();

        let _guard = session
            .io()
            .until(context.signal.clone())
            .run(self.embedding_lock.clone().lock_owned())
            .await?;
        loop {
            let unembedded =
                |it: &mut State| it.vectors.unembedded(&it.connection, BATCH_SIZE as u32);
            let batch = session.run("unembedded", unembedded).await?;
            if batch.is_empty() {
                return Ok(vector);
            }
            let is_last = batch.len() < BATCH_SIZE as usize;
            let has_text = |text: &str| !text.trim().is_empty();
            let texts = batch.iter().filter(|(_, text)| has_text(text));
            let texts: Vec<_> = texts.map(|(_, text)| Text::from_utf8(text).into()).collect();
            let mut vectors = embed(&texts, "document").await?.into_iter();
            let vectors: Vec<_> = (batch.iter())
                .map(|(document, text)| {
                    (*document, has_text(text).then(|| vectors.next()).flatten())
                })
                .collect();
            session
                .run("storeVectors", move |it| it.vectors.store(&mut it.connection, &vectors))
                .await?;
            // Waiting for an empty batch could take for ever beside a steady writer.
            if is_last {
                return Ok(vector);
            }
        }
    }
}

/// Our complaints about a vector. What the host threw stays as it is.
fn as_memory_error(error: Error) -> Error {
    match error {
        Error::Raised(raised) => Error::coded(ERROR_CLASS, "INVALID_EMBEDDING", &raised.message),
        thrown => thrown,
    }
}
