//! Cuts a stream of server-sent events into frames: bytes in, the data of each frame out.
//!
//! Where the network splits the bytes changes nothing, and no byte is scanned again when more
//! arrive. Lines are decoded one at a time, as a line feed is never part of another character.

use crate::value::Text;

/// The longest frame, in UTF-16 code units. Each line break inside it counts as one.
const MAX_FRAME_UNITS: usize = 1 << 20;
const BYTE_ORDER_MARK: &str = "\u{FEFF}";

#[derive(Debug, PartialEq)]
pub struct FrameTooLarge;

#[derive(Default)]
pub struct Framer {
    /// The line whose end has yet to arrive.
    line: Vec<u8>,
    /// How many characters begin in `line`.
    line_characters: usize,
    /// The `data:` lines of the open frame, each followed by a line feed.
    data: String,
    /// The length of the open frame's finished lines, with their line breaks.
    frame_units: usize,
    is_past_first_line: bool,
}

impl Framer {
    /// Consumes `bytes` up to the end of the next frame that has data, or else all of them.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Result<Option<String>, FrameTooLarge> {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            self.line.extend_from_slice(&bytes[..end]);
            *bytes = &bytes[end + 1..];
            if self.end_line()?
                && let Some(data) = self.end_frame()
            {
                return Ok(Some(data));
            }
        }
        self.hold(std::mem::take(bytes)).map(|()| None)
    }

    /// The data of a last frame that no blank line ended.
    pub fn finish(&mut self) -> Result<Option<String>, FrameTooLarge> {
        self.end_line()?;
        Ok(self.end_frame())
    }

    /// Keeps the start of a line, unless the frame is too large however it goes on.
    fn hold(&mut self, bytes: &[u8]) -> Result<(), FrameTooLarge> {
        self.line.extend_from_slice(bytes);
        self.line_characters += bytes.iter().filter(|&byte| byte & 0xC0 != 0x80).count();
        // No unit takes more than three bytes, which also bounds bytes that begin no character.
        let least_units = self.line_characters.max(self.line.len() / 3);
        // A byte order mark and a carriage return may yet turn out not to count.
        let is_too_large = self.frame_units + least_units > MAX_FRAME_UNITS + 2;
        if is_too_large { Err(FrameTooLarge) } else { Ok(()) }
    }

    /// Adds the line to the frame, and tells whether it was blank.
    fn end_line(&mut self) -> Result<bool, FrameTooLarge> {
        let decoded = String::from_utf8_lossy(&self.line);
        let mut line = decoded.strip_suffix('\r').unwrap_or(&decoded);
        if !std::mem::replace(&mut self.is_past_first_line, true) {
            line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        }
        let is_blank = line.is_empty();
        if !is_blank {
            self.frame_units +=
                if line.is_ascii() { line.len() } else { line.encode_utf16().count() };
            if self.frame_units > MAX_FRAME_UNITS {
                return Err(FrameTooLarge);
            }
            self.frame_units += 1;
        }
        if let Some(data) = line.strip_prefix("data:") {
            self.data.push_str(data.trim_start_matches(Text::is_space));
            self.data.push('\n');
        }
        self.line.clear();
        self.line_characters = 0;
        Ok(is_blank)
    }

    fn end_frame(&mut self) -> Option<String> {
        self.frame_units = 0;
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
        frames.extend(framer.finish()?);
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
    fn the_limit_counts_utf16_units_wherever_the_bytes_are_split() {
        for (filler, units) in [("x", 1), ("語", 1), ("😀", 2)] {
            let data = filler.repeat((MAX_FRAME_UNITS - "data: ".len()) / units);
            let fits = format!("{BYTE_ORDER_MARK}data: {data}\r\n\r\n");
            let too_large = format!("data: {data}x\n\n");
            for size in [1, 4099, usize::MAX] {
                assert_eq!(frames(fits.as_bytes().chunks(size)).unwrap(), [data.as_str()]);
                assert_eq!(frames(too_large.as_bytes().chunks(size)), Err(FrameTooLarge));
            }
        }
    }

    #[test]
    fn an_endless_line_is_refused_before_it_ends() {
        for (byte, count) in [(b'x', MAX_FRAME_UNITS + 3), (0x80, 4 * MAX_FRAME_UNITS)] {
            assert_eq!(Framer::default().next(&mut &vec![byte; count][..]), Err(FrameTooLarge));
        }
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
