//! Which of a folder's files are documents. The host reads the disk: see `js/backends/folder.ts`.

use super::split::Format;
use crate::error::Result;
use crate::value::{Text, Value};

const MAX_FILE_BYTES: usize = 16 << 20;

pub struct Folder(pub Value);

/// Paths are relative to the folder, with `/` between their parts.
#[derive(Default)]
pub struct Contents {
    pub documents: Vec<(Text, Format)>,
    /// Links, and files of other formats.
    pub skipped: Vec<Text>,
    /// Folders, each with the reason.
    pub unreadable: Vec<(Text, Text)>,
}

impl Folder {
    /// Fails only if the folder itself cannot be listed.
    pub async fn contents(&self) -> Result<Contents> {
        let (mut contents, mut folders) = (Contents::default(), vec![Text::default()]);
        while let Some(folder) = folders.pop() {
            let listing = self.0.call_method_async("list", &[(&folder).into()]).await?;
            let [entries, problem] = listing.fields(["entries", "problem"])?;
            match problem.as_text() {
                Some(problem) if folder.is_empty() => {
                    return Err(super::refusal("INVALID_INPUT", format!("The folder {problem}")));
                }
                Some(problem) => contents.unreadable.push((folder.clone(), problem)),
                None => {}
            }
            for (_, [name, kind], []) in entries.rows(["name", "kind"], [])?.unwrap_or_default() {
                let name = name.to_js_string()?;
                // `._notes.md` and `~$notes.txt` are what macOS and Word leave beside a file.
                if name.starts_with('.') || name.starts_with("~$") || name == "node_modules" {
                    continue;
                }
                let path = if folder.is_empty() { name } else { format!("{folder}/{name}").into() };
                match (kind.to_js_string()?.as_str(), format_of(&path)) {
                    ("folder", _) => folders.push(path),
                    ("file", Some(format)) => contents.documents.push((path, format)),
                    _ => contents.skipped.push(path),
                }
            }
        }
        contents.documents.sort_by(|left, right| left.0.cmp(&right.0));
        contents.skipped.sort();
        Ok(contents)
    }

    /// The text of a file with `\n` after each line, or why there is none.
    pub async fn read(&self, path: &Text) -> Result<std::result::Result<String, Text>> {
        let file = self.0.call_method_async("read", &[path.into(), MAX_FILE_BYTES.into()]).await?;
        let [text, problem] = file.fields(["text", "problem"])?.map(|it| it.as_text());
        let Some(text) = text else { return Ok(Err(problem.unwrap_or_default())) };
        // Binary data, or UTF-16 without a byte order mark, can pass for UTF-8.
        if text.contains('\0') {
            return Ok(Err("has NUL characters; save it as text, with the encoding UTF-8".into()));
        }
        Ok(Ok(text.to_utf8().replace("\r\n", "\n").replace('\r', "\n")))
    }
}

fn format_of(path: &str) -> Option<Format> {
    match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "md" | "markdown" | "mdx" => Some(Format::Markdown),
        "txt" | "text" | "rst" | "adoc" => Some(Format::Plain),
        _ => None,
    }
}
