//! A MEMORY store's [`Tables`] through the host. All that a row is found by is worked out here, so
//! the database only compares text, and a search means the same as it does in SQLite.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Remote, read_integer, read_rows, read_text, read_texts, text, texts};
use crate::backends::memory::keyword::{self, Keyword};
use crate::backends::memory::terms::{self, Tokenizer};
use crate::backends::memory::{
    BM25_B, BM25_K1, Backend, Change, Field, Filter, Hits, Listing, NOT_FOUND, Ranking, Record,
    Scalar, Tables, Test, UnitVector, WrittenKeys, check_size,
};
use crate::error::Result;
use crate::text::folding::fold;
use crate::value::{MAX_SAFE_INTEGER, Value, json};
use crate::workers::memory::sections::Section;

/// What pgvector holds.
const MAX_DIMENSIONS: (usize, &str) = (16_000, "An embedding has at most 16000 dimensions");
/// How many records to ask for at once, when a keyword search may reject any number of them.
const CANDIDATES: usize = 1000;

pub struct HostedMemory(Remote);

impl HostedMemory {
    pub fn new(tables: Value) -> Self {
        Self(Remote(tables))
    }
}

impl Backend for HostedMemory {
    fn tables(&self) -> Result<impl Tables> {
        Ok(&self.0)
    }
}

impl Tables for &Remote {
    async fn get(&self, ids: Vec<String>, keys: Vec<String>) -> Result<Vec<Record>> {
        read_records(&self.call("get", &[texts(&ids), texts(&keys)]).await?)
    }

    async fn list(&self, mut listing: Listing) -> Result<Vec<Record>> {
        let wanted = listing.limit + 1;
        let Some(query) = listing.keyword.take() else {
            return page(self, &listing, Value::Undefined, wanted).await;
        };
        let mut keyword = Keyword::new(&query);
        let sought =
            object! { "folded" => text(&fold(&query)), "orEscapes" => query.contains('\\') };
        let (mut found, mut size) = (Vec::new(), wanted);
        loop {
            let candidates = page(self, &listing, sought.clone(), size).await?;
            let last = candidates.get(size - 1).map(|it| Scalar::String(it.id.clone()));
            found.extend(candidates.into_iter().filter(|it| keyword.is_in(&it.content)));
            if last.is_none() || found.len() >= wanted {
                return Ok(found);
            }
            (listing.after, size) = (vec![last], CANDIDATES);
        }
    }

    async fn rank(&self, Ranking { query, vector, filter, limit }: Ranking) -> Result<Vec<Hits>> {
        let (conditions, mut lists) = (filter_of(&filter), Vec::new());
        if let Some(query) = query {
            let terms = texts(&terms::of_query(&query));
            let bm25 = object! { "k1" => f64::from(BM25_K1), "b" => f64::from(BM25_B) };
            lists.push(
                self.call("byTerms", &[conditions.clone(), terms, bm25, limit.into()]).await?,
            );
        }
        if let Some(vector) = vector {
            vector.check(dimensions(self).await?, MAX_DIMENSIONS)?;
            lists.push(
                self.call("byVector", &[conditions, vector_of(&vector), limit.into()]).await?,
            );
        }
        let hit = |[id, key, content, metadata, score]: [Value; 5]| {
            Ok((read_record([id, key, content, metadata])?, score.as_number().unwrap_or_default()))
        };
        let fields = ["id", "key", "content", "metadata", "score"];
        lists.iter().map(|list| read_rows(list, fields, hit)).collect()
    }

    /// No lock is held between looking and inserting, so it looks again if a key was taken meanwhile.
    async fn write(&self, drafts: Vec<Record>) -> Result<Vec<Option<Record>>> {
        let keys: Vec<_> = drafts.iter().filter_map(|draft| draft.key.clone()).collect();
        loop {
            let stored =
                if keys.is_empty() { vec![] } else { self.get(vec![], keys.clone()).await? };
            let mut by_key: HashMap<_, _> = stored.iter().map(|it| (&it.key, it)).collect();
            let (mut written, mut tokenizer) = (WrittenKeys::default(), Tokenizer::default());
            let (mut answer, mut rows) = (Vec::new(), Vec::new());
            for draft in &drafts {
                let held = by_key.get(&draft.key).copied().filter(|_| draft.key.is_some());
                written.admit(draft, held)?;
                answer.push(held.cloned());
                if held.is_none() {
                    by_key.insert(&draft.key, draft);
                    rows.push(object! {
                        "id" => text(&draft.id), "key" =>? draft.key.as_deref().map(text),
                        "content" => content_of(&draft.content, &mut tokenizer),
                        "metadata" => metadata_of(draft.metadata.as_deref()),
                    });
                }
            }
            if rows.is_empty() || self.call("insert", &[rows.into()]).await?.is_truthy() {
                return Ok(answer);
            }
        }
    }

    async fn update(&self, changes: Vec<Change>) -> Result<Vec<Record>> {
        let (mut last, mut tokenizer) = (IndexMap::<_, (_, _)>::new(), Tokenizer::default());
        for Change { id, content, metadata } in &changes {
            check_size([content.as_ref(), metadata.iter().flatten().next()])?;
            let both = last.entry(id).or_default();
            *both = (content.as_ref().or(both.0), metadata.as_ref().or(both.1));
        }
        let mut rows = Vec::new();
        for (id, (content, metadata)) in last {
            rows.push(object! {
                "id" => text(id),
                "content" =>? content.map(|it| content_of(it, &mut tokenizer)),
                "metadata" =>? metadata.map(|it| metadata_of(it.as_deref())),
            });
        }
        let before = read_records(&self.call("update", &[rows.into()]).await?)?;
        let mut by_id: HashMap<_, _> = before.into_iter().map(|it| (it.id.clone(), it)).collect();
        let apply = |Change { id, content, metadata }| {
            let record = by_id.get_mut(&id).ok_or(NOT_FOUND)?;
            let before = record.clone();
            record.content = content.unwrap_or_else(|| before.content.clone());
            record.metadata = metadata.unwrap_or_else(|| before.metadata.clone());
            Ok(before)
        };
        changes.into_iter().map(apply).collect()
    }

    async fn delete(&self, ids: Vec<String>) -> Result<Vec<String>> {
        read_texts(&self.call("delete", &[texts(&ids)]).await?)
    }

    async fn unembedded(
        &self,
        section: Section,
        after: i64,
        limit: u32,
    ) -> Result<Vec<(i64, String)>> {
        let range = [(section as u32).into(), after.into(), limit.into()];
        read_rows(&self.call("unembedded", &range).await?, ["document", "content"], |[at, json]| {
            Ok((read_integer(&at)?, terms::text_of(Some(&read_text(&json)?))))
        })
    }

    async fn store_vectors(
        &self,
        _: Section,
        vectors: Vec<(i64, Option<UnitVector>)>,
    ) -> Result<()> {
        let (stored, mut rows) = (dimensions(self).await?, Vec::new());
        for (document, vector) in &vectors {
            vector.iter().try_for_each(|vector| vector.check(stored, MAX_DIMENSIONS))?;
            rows.push(
                object! { "document" => *document, "vector" =>? vector.as_ref().map(vector_of) },
            );
        }
        self.call("storeVectors", &[rows.into()]).await.map(drop)
    }
}

async fn page(
    remote: &Remote,
    Listing { order, after, filter, .. }: &Listing,
    keyword: Value,
    limit: usize,
) -> Result<Vec<Record>> {
    let sort_key = |(at, (field, descends)): (usize, &(Field, bool))| {
        let after =
            after.get(at).map(|it| it.as_ref().map_or(Value::Null, |it| operand(field, it)));
        object! { "field" => field_of(field), "descends" => *descends, "after" =>? after }
    };
    let order = order.0.iter().enumerate().map(sort_key).collect();
    let limit = limit.min(MAX_SAFE_INTEGER as usize).into();
    read_records(&remote.call("list", &[filter_of(filter), order, limit, keyword]).await?)
}

async fn dimensions(remote: &Remote) -> Result<Option<usize>> {
    let dimensions = remote.call("dimensions", &[]).await?;
    Ok(dimensions.as_positive().map(|it| it as usize))
}

fn read_records(list: &Value) -> Result<Vec<Record>> {
    read_rows(list, ["id", "key", "content", "metadata"], read_record)
}

fn read_record([id, key, content, metadata]: [Value; 4]) -> Result<Record> {
    let optional = |value: &Value| value.present().map(read_text).transpose();
    let (id, content) = (read_text(&id)?, read_text(&content)?);
    Ok(Record { id, key: optional(&key)?, content, metadata: optional(&metadata)? })
}

/// The `StoredContent`.
fn content_of(content: &str, tokenizer: &mut Tokenizer) -> Value {
    let (terms, length) = tokenizer.terms(&terms::text_of(Some(content)));
    let mut counts = IndexMap::<_, u32>::new();
    terms.split_terminator(' ').for_each(|term| *counts.entry(term).or_default() += 1);
    // A term has only letters, marks and digits, which need no escape.
    let counts: Vec<_> = counts.iter().map(|(term, count)| format!("\"{term}\":{count}")).collect();
    object! {
        "json" => text(content), "folded" => text(&keyword::folded(content)),
        "terms" => text(&format!("{{{}}}", counts.join(","))), "length" => length,
    }
}

/// The `StoredMetadata`.
fn metadata_of(json: Option<&str>) -> Value {
    let (metadata, mut fields) = (json.and_then(json::parse_stored).unwrap_or_default(), vec![]);
    if let Value::Object(all) = &metadata {
        let field = |name: &str, value| Some(array![text(name), sortable(&Scalar::of(value)?)]);
        fields.extend(all.iter().filter_map(|(name, value)| field(name, value)));
    }
    let section = Section::of(&metadata) as u32;
    object! { "json" =>? json.map(text), "section" => section, "fields" => fields }
}

/// Text whose bytes sort as the values do. Its first character is the same for all that compare.
/// Stand-ins leave as the private-use characters that they are, so lone surrogates stay apart.
fn sortable(value: &Scalar) -> Value {
    text(&match value {
        Scalar::Number(number) => {
            // Adding zero makes one of the two zeros.
            let bits = (number + 0.0).to_bits();
            format!("n{:016x}", if *number < 0.0 { !bits } else { bits | 1 << 63 })
        }
        Scalar::String(string) => format!("s{string}"),
        Scalar::Null => "x".into(),
        Scalar::Bool(flag) => format!("x{flag}"),
    })
}

fn operand(field: &Field, value: &Scalar) -> Value {
    match (field, value) {
        (Field::Id | Field::Key, Scalar::String(name)) => text(name),
        _ => sortable(value),
    }
}

fn field_of(field: &Field) -> Value {
    match field {
        Field::Id => "id".into(),
        Field::Key => "key".into(),
        Field::Metadata(name) => object! { "name" => text(name) },
    }
}

fn filter_of(Filter { section, conditions }: &Filter) -> Value {
    let tests =
        conditions.iter().flat_map(|(field, tests)| tests.iter().map(move |it| (field, it)));
    let tests = tests.map(|(field, test)| {
        let operator = if let Test::Compare(operator, _) = test { operator } else { "=" };
        let operands = Value::from_iter(test.operands().iter().map(|it| operand(field, it)));
        object! { "field" => field_of(field), "operator" => operator, "operands" => operands }
    });
    object! { "section" => *section as u32, "tests" => Value::from_iter(tests) }
}

/// A JSON array, with the fewest digits that give the same `f32`s.
fn vector_of(vector: &UnitVector) -> Value {
    format!("{:?}", vector.0).into()
}
