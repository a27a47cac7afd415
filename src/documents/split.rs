//! Cutting a document into passages, at the largest boundaries that give pieces small enough.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use text_splitter::{ChunkConfig, ChunkSizer, MarkdownSplitter, TextSplitter};

use crate::text::start_within;

/// About 250 tokens of English and 350 of Chinese, which even a small embedding model takes.
const MAX_PASSAGE_BYTES: usize = 1000;
/// The splitter's time grows with the square of its input, so it sees this much at once.
const WINDOW_BYTES: usize = 8 * MAX_PASSAGE_BYTES;
const MAX_TITLE_CHARACTERS: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Markdown,
    Plain,
}

#[derive(Debug, PartialEq)]
pub struct Passage {
    /// Where it begins, counted from 1.
    pub line: usize,
    /// The titles under which it begins, outermost first.
    pub heading: Option<String>,
    pub text: String,
}

struct Heading {
    level: HeadingLevel,
    title: String,
    place: Range<usize>,
}

struct Bytes;

impl ChunkSizer for Bytes {
    fn size(&self, chunk: &str) -> usize {
        chunk.len()
    }
}

/// Each line of `text` must end in `\n` alone.
pub fn passages(text: &str, format: Format) -> Vec<Passage> {
    let text = text.trim_end();
    let headings = if format == Format::Markdown { headings(text) } else { Vec::new() };
    let mut headings = headings.iter().peekable();
    let mut trail: Vec<&Heading> = Vec::new();
    let (mut passages, mut line, mut counted) = (Vec::new(), 1, 0);
    for (start, chunk) in chunks(text, format) {
        line += text[counted..start].matches('\n').count();
        counted = start;
        while let Some(heading) = headings.next_if(|it| it.place.start <= start) {
            trail.retain(|outer| outer.level < heading.level);
            trail.push(heading);
        }
        // A heading that stands alone says nothing, and the next passage has it in its trail.
        let is_bare = trail.last().is_some_and(|it| {
            it.place.end >= start + chunk.len() && it.title.chars().count() < MAX_TITLE_CHARACTERS
        });
        if !is_bare || start + chunk.len() == text.len() {
            let titles: Vec<_> = trail.iter().map(|it| it.title.as_str()).collect();
            let heading = Some(titles.join(" > ")).filter(|it| !it.is_empty());
            passages.push(Passage { line, heading, text: chunk.into() });
        }
    }
    passages
}

/// Each with its offset.
fn chunks(text: &str, format: Format) -> Vec<(usize, &str)> {
    let config = || ChunkConfig::new(MAX_PASSAGE_BYTES).with_sizer(Bytes);
    let (markdown, plain) = (MarkdownSplitter::new(config()), TextSplitter::new(config()));
    let (mut chunks, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let end = start_within(text, start + WINDOW_BYTES).len();
        let mut found: Vec<_> = match format {
            Format::Markdown => markdown.chunk_indices(&text[start..end]).collect(),
            Format::Plain => plain.chunk_indices(&text[start..end]).collect(),
        };
        // The window may have cut its last chunk short, so the next window begins with that.
        let cut = found.pop_if(|(offset, _)| end < text.len() && *offset > 0);
        chunks.extend(found.into_iter().map(|(offset, chunk)| (start + offset, chunk)));
        start = cut.map_or(end, |(offset, _)| start + offset);
    }
    chunks
}

fn headings(text: &str) -> Vec<Heading> {
    let (mut found, mut open) = (Vec::new(), None);
    let parser = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    for (event, place) in parser.into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                open = Some(Heading { level, title: String::new(), place });
            }
            (Event::Text(words) | Event::Code(words), Some(Heading { title, .. })) => {
                let room = MAX_TITLE_CHARACTERS - title.chars().count();
                title.extend(words.chars().take(room));
            }
            (Event::End(TagEnd::Heading(_)), _) => found.extend(open.take()),
            _ => {}
        }
    }
    found
}
