//! Bringing the field and text indexes up to date, just before a read that needs them.
//!
//! Writes only leave marks, by trigger. So ours and another program's are treated alike, and an
//! index that is never used costs nothing.

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, Row};

use super::terms::{Folded, text_of};
use crate::backends::sqlite::failure::Outcome;
use crate::backends::sqlite::file::{BUSY_POLL, snapshot};
use crate::value::{Value, json};

/// Documents indexed under one hold of the write lock.
const BATCH: u32 = 2000;

#[derive(Clone, Copy)]
pub struct Needs {
    pub fields: bool,
    pub text: bool,
}

/// Calls `read` in a transaction in which the needed indexes match the records.
pub fn read_current<T>(
    connection: &mut Connection,
    needs: Needs,
    read: impl FnOnce(&Connection) -> Outcome<T>,
) -> Outcome<T> {
    {
        let snapshot = snapshot(connection)?;
        if !is_behind(&snapshot, needs)? {
            return read(&snapshot);
        }
    }
    loop {
        let transaction = connection.transaction()?;
        if needs.fields {
            index_fields(&transaction)?;
        }
        if needs.text {
            index_text(&transaction)?;
        }
        if !is_behind(&transaction, needs)? {
            let answer = read(&transaction);
            transaction.commit()?;
            return answer;
        }
        transaction.commit()?;
        // Lets a waiting writer in.
        std::thread::sleep(BUSY_POLL * 2);
    }
}

fn is_behind(connection: &Connection, needs: Needs) -> Outcome<bool> {
    let sql = "SELECT ?1 AND EXISTS (SELECT 1 FROM ditto_documents WHERE has_fields = 0)
        OR ?2 AND (EXISTS (SELECT 1 FROM ditto_documents WHERE term_count IS NULL)
            OR EXISTS (SELECT 1 FROM ditto_stale_text))";
    Ok(connection.prepare_cached(sql)?.query_row((needs.fields, needs.text), |row| row.get(0))?)
}

/// The first documents that meet `condition`, each with `column` of its record.
pub fn documents(
    connection: &Connection,
    column: &str,
    condition: &str,
    after: i64,
    limit: u32,
) -> Outcome<Vec<(i64, Option<String>)>> {
    let sql = format!(
        "SELECT document, {column} FROM ditto_documents LEFT JOIN memories USING (id)
        WHERE {condition} AND document > ? ORDER BY document LIMIT ?"
    );
    // A row that is not text has nothing to index, and must not hold up the others.
    let read = |row: &Row| Ok((row.get(0)?, row.get(1).ok()));
    Ok(connection
        .prepare_cached(&sql)?
        .query_map((after, limit), read)?
        .collect::<Result<_, _>>()?)
}

fn index_fields(connection: &Connection) -> Outcome<()> {
    let mut clear = connection.prepare_cached("DELETE FROM ditto_fields WHERE document = ?")?;
    let mut insert = connection.prepare_cached("INSERT INTO ditto_fields VALUES (?, ?, ?)")?;
    let mut mark = connection
        .prepare_cached("UPDATE ditto_documents SET has_fields = 1 WHERE document = ?")?;
    for (document, metadata) in documents(connection, "metadata", "has_fields = 0", 0, BATCH)? {
        clear.execute([document])?;
        if let Some(Value::Object(fields)) = metadata.as_deref().and_then(json::parse_stored) {
            for (name, value) in fields.iter() {
                if let Some(value) = field_value(value) {
                    insert.execute((document, name.as_str(), value))?;
                }
            }
        }
        mark.execute([document])?;
    }
    Ok(())
}

/// A JSON scalar as `ditto_fields` holds it. No two types compare equal.
pub fn field_value(value: &Value) -> Option<Sql> {
    match value {
        Value::Null => Some(Sql::Blob(vec![])),
        Value::Bool(flag) => Some(Sql::Blob(vec![u8::from(*flag)])),
        Value::Number(_) => value.as_finite().map(Sql::Real),
        _ => value.as_text().map(|text| Sql::Text(text.as_str().into())),
    }
}

fn index_text(connection: &Connection) -> Outcome<()> {
    let stale = format!("SELECT document FROM ditto_stale_text ORDER BY document LIMIT {BATCH}");
    for table in ["ditto_text", "ditto_stale_text"] {
        let sql = format!("DELETE FROM {table} WHERE rowid IN ({stale})");
        connection.prepare_cached(&sql)?.execute([])?;
    }
    let mut insert =
        connection.prepare_cached("INSERT INTO ditto_text (rowid, terms) VALUES (?, ?)")?;
    let mut mark = connection
        .prepare_cached("UPDATE ditto_documents SET term_count = ? WHERE document = ?")?;
    let mut counts = Vec::new();
    for (document, content) in documents(connection, "content", "term_count IS NULL", 0, BATCH)? {
        let text = Folded::new(&text_of(content.as_deref()));
        let terms = text.document_terms();
        insert.execute((document, terms.join(" ")))?;
        counts.push((terms.len() as u32, document));
    }
    // Apart from the inserts, as a statement in between can make FTS5 write out a segment.
    Ok(counts.into_iter().try_for_each(|count| mark.execute(count).map(drop))?)
}
