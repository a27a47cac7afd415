//! How a collection is laid out as records.
//!
//! A file has a record for each passage and one that holds its digest. Their keys share a prefix, so
//! they are replaced together. One more record names the folder. Only passages have any text.

use super::split::Passage;
use crate::error::Result;
use crate::value::json::sha256_hex;
use crate::value::{Text, Value};
use crate::workers::memory::sections::DOCUMENT_KIND;

pub const FOLDER_KEY: &str = "ditto.document:folder";

pub fn key_prefix(source: &Text) -> String {
    format!("{DOCUMENT_KIND}:{}:", sha256_hex(source))
}

pub fn of_folder(place: &Value) -> Value {
    let metadata = object! { "kind" => DOCUMENT_KIND, "folder" => place };
    object! { "key" => FOLDER_KEY, "content" => Value::Null, "metadata" => metadata }
}

/// The filter that finds each file's own record.
pub fn files() -> Value {
    object! { "kind" => DOCUMENT_KIND, "isFile" => true }
}

pub fn of_file(source: &Text, digest: &Text, passages: Vec<Passage>) -> Result<Vec<Value>> {
    let prefix = key_prefix(source);
    let metadata = files().spread(&object! { "source" => source, "digest" => digest })?;
    let own = object! { "key" => format!("{prefix}file"), "content" => Value::Null, "metadata" => metadata };
    // The source and the heading are content, so that a passage is also found by what it is about.
    let draft = |(position, Passage { line, heading, text })| {
        let heading = heading.as_deref().map(Text::from_utf8);
        let text = Text::from_utf8(&text);
        object! {
            "key" => format!("{prefix}{position}"),
            "content" => object! { "source" => source, "heading" =>? heading, "text" => text },
            "metadata" => object! { "kind" => DOCUMENT_KIND, "line" => line },
        }
    };
    Ok(passages.into_iter().enumerate().map(draft).chain([own]).collect())
}

/// A `Passage` as the host gets it.
pub fn found_passage(record: &Value) -> Result<Value> {
    let [source, heading, text] = record.get("content")?.fields(["source", "heading", "text"])?;
    let line = record.get("metadata")?.get("line")?;
    Ok(object! { "source" => source, "line" => line, "heading" =>? heading, "text" => text })
}
