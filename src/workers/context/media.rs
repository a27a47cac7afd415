//! The images and files in an item. Their data is neither text to search nor a measure of tokens.

use crate::error::Result;
use crate::value::Value;
use crate::workers::infer::content::{Media, Source};

/// About what vendors charge for a photo, which they scale down, or for a page.
const TOKENS_OF_IMAGE: u64 = 1600;
/// For a PDF of ordinary pages, in base64.
const FILE_CHARACTERS_PER_TOKEN: u64 = 40;

/// `content` with only the name of each image and file, and the tokens that those are taken for.
pub fn set_aside(content: &Value) -> Result<(Value, u64)> {
    let Some(parts) = content.items()? else { return Ok((content.clone(), 0)) };
    let (mut kept, mut tokens) = (Vec::with_capacity(parts.len()), 0);
    for part in parts.iter() {
        let media = Media::read(part)?.filter(|media| !media.is_text());
        let Some(media @ Media { source: Source::Base64(data), .. }) = &media else {
            kept.push(part.clone());
            continue;
        };
        let length = if media.is_image() { 0 } else { data.as_text().map_or(0, |it| it.len()) };
        tokens += TOKENS_OF_IMAGE.max(length as u64 / FILE_CHARACTERS_PER_TOKEN);
        kept.push(media.name.clone().unwrap_or_default().into());
    }
    Ok((if tokens == 0 { content.clone() } else { kept.into() }, tokens))
}
