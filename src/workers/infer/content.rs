//! The parts of array content, in terms that belong to no vendor.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::check::INPUT;
use crate::error::Result;
use crate::value::{Text, Value, json};

pub enum Part {
    /// `given` is the caller's own part, which may have a vendor's further fields, or `undefined`.
    Text {
        text: Value,
        given: Value,
    },
    Media(Media),
    /// A vendor's own part or, in a tool's result, any data.
    Other(Value),
}

/// An image or a file.
pub struct Media {
    pub media_type: Text,
    pub source: Source,
    pub name: Option<Text>,
}

pub enum Source {
    Base64(Value),
    Url(Text),
}

impl Part {
    /// The parts of a message's content. A string is one part, unless it is empty.
    pub fn read_all(content: &Value, is_tool_result: bool) -> Result<Vec<Self>> {
        let Some(parts) = content.items()? else {
            return Ok(content
                .is_truthy()
                .then(|| Self::text(content.clone()))
                .into_iter()
                .collect());
        };
        parts.iter().map(|part| Self::read(part, is_tool_result)).collect()
    }

    pub fn text(text: Value) -> Self {
        Self::Text { text, given: Value::Undefined }
    }

    /// Any value, as the text of its JSON.
    pub fn data(value: &Value) -> Result<Self> {
        Ok(Self::text(json::stringify_unread(value)?.defined().cloned().unwrap_or("null".into())))
    }

    fn read(part: &Value, is_tool_result: bool) -> Result<Self> {
        let keys = ["type", "text", "data", "url", "reference", "annotations", "_meta"];
        let [kind, text, data, url, reference, annotations, meta] = part.fields(keys)?;
        if let Some(media) = Media::read(part)? {
            return Ok(media.decoded_text().map_or(Self::Media(media), |it| Self::text(it.into())));
        }
        match kind.as_text().as_deref() {
            // Vendors refuse the further fields that an MCP server may give a text.
            Some("text")
                if text.is_string()
                    && is_tool_result
                    && (annotations.is_defined() || meta.is_defined()) =>
            {
                Ok(Self::text(text))
            }
            Some("text") if text.is_string() => Ok(Self::Text { text, given: part.clone() }),
            Some("json") if data.is_defined() => Self::data(&data),
            Some("reference") if reference.is_defined() => Self::data(&reference),
            Some(kind @ ("image" | "file"))
                if !is_tool_result && (data.is_defined() || url.is_defined()) =>
            {
                let needs = "needs a mediaType, and a url or data as a base64 string";
                Err(INPUT.error(format!("A part of type {kind} {needs}")))
            }
            _ => Ok(Self::Other(part.clone())),
        }
    }
}

impl Media {
    /// Reads a portable part, or an image, audio or binary resource as MCP writes it.
    pub fn read(part: &Value) -> Result<Option<Self>> {
        let [kind, resource] = part.fields(["type", "resource"])?;
        let (holder, data_key) = match kind.as_text().as_deref() {
            Some("image" | "file" | "audio") => (part, "data"),
            Some("resource") => (&resource, "blob"),
            _ => return Ok(None),
        };
        let [media_type, mime_type, data, url, name] =
            holder.fields(["mediaType", "mimeType", data_key, "url", "name"])?;
        let source = match url.as_nonblank() {
            _ if data.is_string() => Source::Base64(data),
            Some(url) => match url.strip_prefix("data:").and_then(|it| it.split_once(";base64,")) {
                Some((_, data)) => Source::Base64(data.into()),
                None => Source::Url(url),
            },
            None => return Ok(None),
        };
        let media_type = media_type.as_nonblank().or_else(|| mime_type.as_nonblank());
        let media_type = media_type.map(|it| it.to_ascii_lowercase().into());
        Ok(media_type.map(|media_type| Self { media_type, source, name: name.as_nonblank() }))
    }

    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }

    pub fn is_text(&self) -> bool {
        self.media_type.starts_with("text/") || self.media_type == "application/json"
    }

    pub fn is_pdf(&self) -> bool {
        self.media_type == "application/pdf"
    }

    /// Its URL, which for data is a `data:` URL.
    pub fn url(&self) -> Text {
        match &self.source {
            Source::Url(url) => url.clone(),
            Source::Base64(data) => {
                let data = data.as_text().unwrap_or_default();
                format!("data:{};base64,{data}", self.media_type).into()
            }
        }
    }

    /// OpenAI refuses a file's data without a name.
    pub fn file_name(&self) -> Text {
        let made_up = if self.is_pdf() { "file.pdf" } else { "file" };
        self.name.clone().unwrap_or(made_up.into())
    }

    /// Every model reads text, while few take it as a file.
    fn decoded_text(&self) -> Option<Text> {
        let (true, Source::Base64(data)) = (self.is_text(), &self.source) else { return None };
        let bytes = BASE64_STANDARD.decode(data.as_text()?.as_bytes()).ok()?;
        Some(Text::from_utf8(std::str::from_utf8(&bytes).ok()?))
    }
}

/// The text of a message's content, leaving out every other kind of part.
pub fn text_of(content: &Value) -> Result<Text> {
    let Some(parts) = content.rows(["type", "text"], [])? else {
        return Ok(content.as_text().unwrap_or_default());
    };
    let mut joined = String::new();
    for (_, [_, text], []) in parts.iter().filter(|(_, [kind, _], _)| *kind == "text".into()) {
        joined.push_str(&text.as_text().unwrap_or_default());
    }
    Ok(joined.into())
}
