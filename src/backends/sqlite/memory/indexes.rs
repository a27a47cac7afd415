//! Bringing the field and text indexes up to date, just before a read that needs them.
//!
//! Writes only leave marks, by trigger. So ours and another program's are treated alike, and an
//! index that is never used costs nothing. Only forgetting does not wait, as deleted text must go.

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, Params, Row};

use super::sections;
use crate::backends::memory::Scalar;
use crate::backends::memory::terms::{Tokenizer, text_of};
use crate::backends::sqlite::failure::Outcome;
use crate::backends::sqlite::file::{BUSY_POLL, snapshot};
use crate::value::{Value, json};
use crate::workers::memory::sections::Section;

/// Documents indexed under one hold of the write lock.
const BATCH: u32 = 2000;
/// Erasing the terms of one document takes as long as rewriting those of about this many.
const ERASING_COST: i64 = 500;
/// Up to this many are erased one by one in any case.
const FEW_STALE: i64 = 100;

#[derive(Clone, Copy)]
pub struct NeededIndexes {
    pub fields: bool,
    /// The section whose text is searched.
    pub text: Option<Section>,
}

/// Calls `read` in a transaction in which the needed indexes match the records.
pub fn read_current<T>(
    connection: &mut Connection,
    needed: NeededIndexes,
    read: impl FnOnce(&Connection) -> Outcome<T>,
) -> Outcome<T> {
    {
        let snapshot = snapshot(connection)?;
        if !is_behind(&snapshot, needed)? {
            return read(&snapshot);
        }
    }
    let mut tokenizer = Tokenizer::default();
    loop {
        let transaction = connection.transaction()?;
        if needed.fields {
            index_fields(&transaction)?;
        }
        if let Some(section) = needed.text {
            index_text(&transaction, section, &mut tokenizer)?;
        }
        if !is_behind(&transaction, needed)? {
            let answer = read(&transaction);
            transaction.commit()?;
            return answer;
        }
        transaction.commit()?;
        // Lets a waiting writer in.
        std::thread::sleep(BUSY_POLL * 2);
    }
}

fn is_behind(connection: &Connection, needed: NeededIndexes) -> Outcome<bool> {
    let sql = "SELECT ?1 AND EXISTS (SELECT 1 FROM ditto_documents WHERE has_fields = 0)
        OR ?2 IS NOT NULL AND (EXISTS (SELECT 1 FROM ditto_stale_text) OR EXISTS (SELECT 1
            FROM ditto_documents INDEXED BY ditto_without_text WHERE term_count IS NULL AND section = ?2))";
    let parameters = (needed.fields, needed.text.map(|section| section as i64));
    Ok(connection.prepare_cached(sql)?.query_row(parameters, |row| row.get(0))?)
}

/// The first documents of `section` that come after a number, each with its content.
pub fn contents(
    connection: &Connection,
    section: Section,
    after: i64,
    limit: u32,
) -> Outcome<Vec<(i64, Option<String>)>> {
    let condition = "section = ? AND document > ?";
    documents(
        connection,
        ["content", "ditto_by_section", condition],
        (section as i64, after),
        limit,
    )
}

/// The first documents in `index` that meet `condition`, each with `column` of its record.
fn documents(
    connection: &Connection,
    [column, index, condition]: [&str; 3],
    parameters: impl Params,
    limit: u32,
) -> Outcome<Vec<(i64, Option<String>)>> {
    let sql = format!(
        "SELECT document, {column} FROM ditto_documents INDEXED BY {index} LEFT JOIN memories USING (id)
        WHERE {condition} ORDER BY document LIMIT {limit}"
    );
    // A row that is not text has nothing to index, and must not hold up the others.
    let read = |row: &Row| Ok((row.get(0)?, row.get(1).ok()));
    Ok(connection.prepare_cached(&sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
}

fn index_fields(connection: &Connection) -> Outcome<()> {
    let mut clear = connection.prepare_cached("DELETE FROM ditto_fields WHERE document = ?")?;
    let mut insert = connection.prepare_cached("INSERT INTO ditto_fields VALUES (?, ?, ?)")?;
    let mut mark = connection.prepare_cached(
        "UPDATE ditto_documents SET has_fields = 1 WHERE document = ? AND section = ?",
    )?;
    let unindexed = ["metadata", "ditto_without_fields", "has_fields = 0"];
    for (document, metadata) in documents(connection, unindexed, [], BATCH)? {
        clear.execute([document])?;
        let metadata = metadata.as_deref().and_then(json::parse_stored).unwrap_or_default();
        if let Value::Object(fields) = &metadata {
            for (name, value) in fields.iter() {
                if let Some(value) = Scalar::of(value) {
                    insert.execute((document, name.as_str(), Sql::from(&value)))?;
                }
            }
        }
        // Another program's record may not be in its section yet.
        let section = Section::of(&metadata);
        if mark.execute([document, section as i64])? == 0 {
            sections::move_to(connection, document, section)?;
        }
    }
    Ok(())
}

/// As `ditto_fields` holds it.
impl From<&Scalar> for Sql {
    fn from(value: &Scalar) -> Self {
        match value {
            Scalar::Number(number) => Self::Real(*number),
            Scalar::String(text) => Self::Text(text.clone()),
            Scalar::Null => Self::Blob(vec![]),
            Scalar::Bool(flag) => Self::Blob(vec![u8::from(*flag)]),
        }
    }
}

/// Erases the terms of the documents that have been removed or replaced.
pub fn erase_stale_text(connection: &Connection) -> Outcome<()> {
    let count = |sql| connection.prepare_cached(sql)?.query_row([], |row| row.get::<_, i64>(0));
    let stale = count("SELECT count(*) FROM ditto_stale_text")?;
    if stale == 0 {
        return Ok(());
    }
    let erase = "DELETE FROM ditto_terms WHERE rowid IN (SELECT document FROM ditto_stale_text);
        DELETE FROM ditto_stale_text";
    if stale <= FEW_STALE || stale * ERASING_COST < count("SELECT count(*) FROM ditto_documents")? {
        return Ok(connection.execute_batch(erase)?);
    }
    Ok(connection.execute_batch(&format!(
        "INSERT INTO ditto_terms (ditto_terms, rank) VALUES ('secure-delete', 0);
        {erase};
        INSERT INTO ditto_terms (ditto_terms) VALUES ('optimize');
        INSERT INTO ditto_terms (ditto_terms, rank) VALUES ('secure-delete', 1)"
    ))?)
}

fn index_text(connection: &Connection, section: Section, tokenizer: &mut Tokenizer) -> Outcome<()> {
    erase_stale_text(connection)?;
    let mut insert =
        connection.prepare_cached("INSERT INTO ditto_terms (rowid, terms) VALUES (?, ?)")?;
    let mut mark = connection
        .prepare_cached("UPDATE ditto_documents SET term_count = ? WHERE document = ?")?;
    let mut counts = Vec::new();
    let unindexed = ["content", "ditto_without_text", "term_count IS NULL AND section = ?"];
    for (document, content) in documents(connection, unindexed, [section as i64], BATCH)? {
        let (terms, count) = tokenizer.terms(&text_of(content.as_deref()));
        insert.execute((document, terms))?;
        counts.push((count, document));
    }
    // Apart from the inserts, as a statement in between can make FTS5 write out a segment.
    Ok(counts.into_iter().try_for_each(|count| mark.execute(count).map(drop))?)
}
