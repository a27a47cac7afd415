//! Bringing a collection up to date with its folder.
//!
//! A file's passages are embedded first and then replaced in one transaction. So a search sees its
//! old text or its new, and a run that is cut off has only to be repeated.

use std::collections::BTreeMap;

use super::folder::{Contents, Folder};
use super::split::{self, Format};
use super::{Collection, records, refusal};
use crate::backends::memory::KnownVectors;
use crate::error::{Error, Result};
use crate::value::json::sha256_hex;
use crate::value::{Text, Value};
use crate::workers::memory::sections::Section;
use crate::workers::retrieval::Context;

/// Small files wait for each other, to share a request to the provider and a sync.
const RECORDS_AT_ONCE: usize = 256;
const FILES_A_PAGE: usize = 1000;

struct Ingest<'a> {
    collection: &'a Collection,
    context: Context,
    added: Vec<Text>,
    changed: Vec<Text>,
    failed: Vec<(Text, Text)>,
}

struct File {
    source: Text,
    is_new: bool,
    drafts: Vec<Value>,
}

impl Collection {
    /// Gives an `IngestReport`.
    pub async fn ingest(&self, folder: Value, options: Value) -> Result<Value> {
        let [signal, replace] = options.fields(["signal", "replace"])?;
        let context = Context::new(object! { "signal" =>? signal })?;
        let folder = Folder(folder);
        let Contents { documents, skipped, unreadable } = folder.contents().await?;
        self.adopt(&folder.0.get("place")?, replace.is_truthy()).await?;

        let mut digests = self.digests().await?;
        let documents: Vec<_> = documents
            .into_iter()
            .map(|(source, format)| (digests.remove(&source), source, format))
            .collect();
        // What is in a folder that could not be listed is not known to have gone.
        let is_hidden =
            |source: &Text| unreadable.iter().any(|(it, _)| source.starts_with(&format!("{it}/")));
        let removed: Vec<_> = digests.into_keys().filter(|source| !is_hidden(source)).collect();
        context.signal.check()?;
        if !removed.is_empty() {
            self.store.replace(removed.iter().map(records::key_prefix).collect(), &[]).await?;
        }

        let mut run = Ingest {
            collection: self,
            context,
            added: vec![],
            changed: vec![],
            failed: unreadable,
        };
        let unchanged = run.update(&folder, documents).await?;
        run.failed.sort();
        let failure = |(source, reason)| object! { "source" => source, "reason" => reason };
        Ok(object! {
            "added" => Value::from_iter(run.added),
            "changed" => Value::from_iter(run.changed),
            "removed" => Value::from_iter(removed),
            "unchanged" => unchanged,
            "skipped" => Value::from_iter(skipped),
            "failed" => run.failed.into_iter().map(failure).collect::<Value>(),
        })
    }

    /// Another folder lacks the files of this one, so ingesting it by mistake would remove them all.
    async fn adopt(&self, place: &Value, may_replace: bool) -> Result<()> {
        let found = self.store.get(object! { "keys" => array![records::FOLDER_KEY] }).await?;
        let [record] = found.into_tuple();
        match record.get("metadata")?.get("folder")?.as_text() {
            known if known == place.as_text() => Ok(()),
            Some(known) if !may_replace => Err(refusal(
                "OTHER_FOLDER",
                format!("The collection holds another folder, which is {known} from its file"),
            )),
            _ => {
                self.store
                    .replace(vec![records::FOLDER_KEY.into()], &[records::of_folder(place)])
                    .await
            }
        }
    }

    /// By source.
    async fn digests(&self) -> Result<BTreeMap<Text, Text>> {
        let (mut digests, mut cursor) = (BTreeMap::new(), Value::Undefined);
        loop {
            let query = object! { "filter" => records::files(), "limit" => FILES_A_PAGE, "cursor" =>? cursor };
            let [items, next] = self.store.query(query).await?.fields(["items", "nextCursor"])?;
            for record in items.items()?.unwrap_or_default().iter() {
                let [source, digest] = record.get("metadata")?.fields(["source", "digest"])?;
                digests.extend(source.as_text().zip(digest.as_text()));
            }
            if next.is_undefined() {
                return Ok(digests);
            }
            cursor = next;
        }
    }
}

impl Ingest<'_> {
    /// Takes each document with its stored digest, and gives the number that are as they were.
    async fn update(
        &mut self,
        folder: &Folder,
        documents: Vec<(Option<Text>, Text, Format)>,
    ) -> Result<usize> {
        let (mut unchanged, mut waiting, mut records) = (0, Vec::new(), 0);
        for (stored, source, format) in documents {
            self.context.signal.check()?;
            let text = match folder.read(&source).await? {
                Ok(text) => text,
                Err(reason) => {
                    self.failed.push((source, reason));
                    continue;
                }
            };
            let digest = sha256_hex(&text);
            if stored.as_ref() == Some(&digest) {
                unchanged += 1;
                continue;
            }
            let split = async move {
                tokio::task::spawn_blocking(move || split::passages(&text, format)).await
            };
            let Ok(passages) =
                self.collection.io.until(self.context.signal.clone()).run(split).await?
            else {
                self.failed.push((source, "could not be split".into()));
                continue;
            };
            let drafts = records::of_file(&source, &digest, passages)?;
            records += drafts.len();
            waiting.push(File { source, is_new: stored.is_none(), drafts });
            if records >= RECORDS_AT_ONCE {
                self.save(&std::mem::take(&mut waiting)).await?;
                records = 0;
            }
        }
        self.save(&waiting).await?;
        // The model may be a new one, or the last run was without.
        self.store_vectors(&KnownVectors::default()).await?;
        Ok(unchanged)
    }

    /// Saves the files together, or one by one if the provider refuses something in them.
    async fn save(&mut self, files: &[File]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let drafts: Vec<_> = files.iter().flat_map(|file| &file.drafts).cloned().collect();
        let vectors = match (self.embed(&drafts).await, files) {
            (Ok(vectors), _) => vectors,
            (Err(error), _) if self.is_provider_down().await => return Err(error),
            (Err(error), [file]) => {
                self.failed.push((file.source.clone(), not_embedded(&error)));
                return Ok(());
            }
            (Err(_), _) => {
                for file in files.chunks(1) {
                    Box::pin(self.save(file)).await?;
                }
                return Ok(());
            }
        };
        let prefixes = files.iter().map(|file| records::key_prefix(&file.source)).collect();
        self.collection.store.replace(prefixes, &drafts).await?;
        for File { source, is_new, .. } in files {
            if *is_new { &mut self.added } else { &mut self.changed }.push(source.clone());
        }
        self.store_vectors(&vectors).await
    }

    async fn embed(&self, drafts: &[Value]) -> Result<KnownVectors> {
        let store = &self.collection.store;
        if store.can_embed() {
            store.embed_drafts(drafts, &self.context).await
        } else {
            Ok(KnownVectors::default())
        }
    }

    async fn store_vectors(&self, known: &KnownVectors) -> Result<()> {
        let store = &self.collection.store;
        if store.can_embed() {
            store.embed_section(Section::Documents, known, &self.context).await?;
        }
        Ok(())
    }

    /// Whether it also fails for one plain word, as it does after an abort.
    async fn is_provider_down(&self) -> bool {
        self.embed(&[object! { "content" => "hello" }]).await.is_err()
    }
}

fn not_embedded(error: &Error) -> Text {
    let message = Some(error.message()).filter(|it| !it.is_empty());
    format!("could not be embedded: {}", message.as_deref().unwrap_or("the provider failed")).into()
}
