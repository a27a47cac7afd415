//! Cuts a stream of server-sent events into frames: bytes in, the data of each frame out.
//!
//! Where the network splits the bytes changes nothing, and no byte is scanned again when more
//! arrive. Lines are decoded one at a time, as a line feed is never part of another character.

use crate::value::Text;

/// Room for a reply with several generated images. Line breaks count too.
const MAX_FRAME_BYTES: usize = 64 << 20;
const BYTE_ORDER_MARK: &str = "\u{FEFF}";

#[derive(Debug, PartialEq)]
pub struct FrameTooLarge;

#[derive(Default)]
pub struct Framer {
    /// The line whose end has yet to arrive.
    line: Vec<u8>,
    /// The `data:` lines of the open frame, each followed by a line feed.
    data: String,
    /// The length of the open frame so far.
    frame_bytes: usize,
    is_past_first_line: bool,
}

impl Framer {
    /// Consumes `bytes` up to the end of the next frame that has data, or else all of them.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Result<Option<String>, FrameTooLarge> {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            self.hold(&bytes[..end])?;
            self.frame_bytes += 1;
            *bytes = &bytes[end + 1..];
            if self.end_line()
                && let Some(data) = self.end_frame()
            {
                return Ok(Some(data));
            }
        }
        self.hold(std::mem::take(bytes)).map(|()| None)
    }

    /// The data of a last frame that no blank line ended.
    pub fn finish(&mut self) -> Option<String> {
        self.end_line();
        self.end_frame()
    }

    /// Adds to the open line.
    fn hold(&mut self, bytes: &[u8]) -> Result<(), FrameTooLarge> {
        self.frame_bytes += bytes.len();
        if self.frame_bytes > MAX_FRAME_BYTES {
            return Err(FrameTooLarge);
        }
        self.line.extend_from_slice(bytes);
        Ok(())
    }

    /// Adds the line to the frame, and tells whether it was blank.
    fn end_line(&mut self) -> bool {
        let decoded = String::from_utf8_lossy(&self.line);
        let mut line = decoded.strip_suffix('\r').unwrap_or(&decoded);
        if !std::mem::replace(&mut self.is_past_first_line, true) {
            line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        }
        let is_blank = line.is_empty();
        if let Some(data) = line.strip_prefix("data:") {
            self.data.push_str(data.trim_start_matches(Text::is_space));
            self.data.push('\n');
        }
        self.line.clear();
        is_blank
    }

    fn end_frame(&mut self) -> Option<String> {
        self.frame_bytes = 0;
        self.data.pop();
        Some(std::mem::take(&mut self.data)).filter(|data| !data.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn frames<'a>(chunks: impl Iterator<Item = &'a [u8]>) -> Result<Vec<String>, FrameTooLarge> {
        let (mut framer, mut frames) = (Framer::default(), Vec::new());
        for mut chunk in chunks {
            while let Some(frame) = framer.next(&mut chunk)? {
                frames.push(frame);
            }
        }
        frames.extend(framer.finish());
        Ok(frames)
    }

    /// The same rules, applied to the whole text at once.
    fn reference(bytes: &[u8]) -> Vec<String> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.strip_suffix('\r').unwrap_or(&text);
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).replace("\r\n", "\n");
        let data = |frame: &str| {
            let lines = frame.split('\n').filter_map(|line| line.strip_prefix("data:"));
            lines.map(|data| data.trim_start_matches(Text::is_space)).collect::<Vec<_>>().join("\n")
        };
        text.split("\n\n").map(data).filter(|data| !data.is_empty()).collect()
    }

    #[test]
    fn only_data_lines_count() {
        let body =
            "\u{FEFF}data:  a\r\n: note\nevent: b\ndata:c\rd\r\n\r\nid: 1\n\ndata:\n\ndata: e";
        assert_eq!(frames(body.as_bytes().chunks(1)).unwrap(), ["a\nc\rd", "e"]);
    }

    #[test]
    fn an_endless_line_is_refused_before_it_ends() {
        let (mut framer, line) = (Framer::default(), vec![b'x'; MAX_FRAME_BYTES]);
        assert_eq!(framer.next(&mut &line[..]), Ok(None));
        assert_eq!(framer.next(&mut &b"x"[..]), Err(FrameTooLarge));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn any_bytes_split_anywhere_give_the_frames_of_the_whole(
            pieces in prop::collection::vec(prop::sample::select(vec![
                b"data:".as_slice(), b"\ndata: ", b"\n", b"\n\n", b"\r\n", b"\r", b" ", b"x", b":",
                "😀".as_bytes(), BYTE_ORDER_MARK.as_bytes(), b"\xF0\x9F", b"\x80", b"\xFF",
            ]), 0..60),
            size in 1..20usize,
        ) {
            let bytes = pieces.concat();
            prop_assert_eq!(frames(bytes.chunks(size)).unwrap(), reference(&bytes));
        }
    }
}
