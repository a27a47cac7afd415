//! `JSON.parse`.

use crate::value::text::push_utf16;
use crate::value::{MAX_DEPTH, MAX_VALUES, MAX_WRAPPED_DEPTH, Object, Text, Value};

/// The text is not JSON, or is past the limits. It quotes nothing, as the text may be secret.
#[derive(Debug, PartialEq)]
pub struct SyntaxError {
    /// In bytes.
    pub offset: usize,
    pub is_too_large: bool,
}

type Parsed<T> = Result<T, SyntaxError>;

/// Text from outside JavaScript goes through [`Text::from_utf8`] first.
pub fn parse(text: &str) -> Parsed<Value> {
    Reader::new(text).whole()
}

/// For a file's text, which must stay readable though it may wrap several values of the largest size.
pub fn parse_stored(utf8: &str) -> Option<Value> {
    let text = Text::from_utf8(utf8);
    Reader { max_depth: MAX_WRAPPED_DEPTH, values_left: usize::MAX, ..Reader::new(&text) }
        .whole()
        .ok()
}

/// Takes a member's depth, its key or index, and the offsets of its key and its value.
type Visitor<'v> = dyn FnMut(usize, Text, [usize; 2]) + 'v;

/// Shows `visit` the members of every object and array, as they are written.
pub fn walk(text: &str, visit: &mut Visitor) -> Parsed<()> {
    Reader::new(text).members(0, visit)
}

struct Reader<'a> {
    text: &'a str,
    offset: usize,
    max_depth: usize,
    /// Two bytes of text can make a value of 24, so a limit on bytes is not enough.
    values_left: usize,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, offset: 0, max_depth: MAX_DEPTH, values_left: MAX_VALUES }
    }

    fn whole(mut self) -> Parsed<Value> {
        let value = self.value(0)?;
        self.skip_space();
        self.require(self.peek().is_none())?;
        Ok(value)
    }

    fn value(&mut self, depth: usize) -> Parsed<Value> {
        if depth > self.max_depth || self.values_left == 0 {
            return Err(SyntaxError { is_too_large: true, ..self.error() });
        }
        self.values_left -= 1;
        self.skip_space();
        match self.peek() {
            Some(b'{') => self.object(depth),
            Some(b'[') => self.array(depth),
            Some(b'"') => self.string().map(Value::String),
            _ if self.take("true") => Ok(Value::Bool(true)),
            _ if self.take("false") => Ok(Value::Bool(false)),
            _ if self.take("null") => Ok(Value::Null),
            _ => self.number(),
        }
    }

    fn object(&mut self, depth: usize) -> Parsed<Value> {
        let mut object = Object::default();
        let mut more = self.opens("}");
        while more {
            self.skip_space();
            let key = self.string()?;
            self.skip_space();
            self.expect(":")?;
            object.insert(key, self.value(depth + 1)?);
            more = self.continues("}")?;
        }
        Ok(object.into())
    }

    fn array(&mut self, depth: usize) -> Parsed<Value> {
        let mut items = Vec::new();
        let mut more = self.opens("]");
        while more {
            items.push(self.value(depth + 1)?);
            more = self.continues("]")?;
        }
        Ok(items.into())
    }

    fn members(&mut self, depth: usize, visit: &mut Visitor) -> Parsed<()> {
        self.skip_space();
        let closer = match self.peek() {
            Some(b'{') if depth <= MAX_DEPTH => "}",
            Some(b'[') if depth <= MAX_DEPTH => "]",
            _ => return self.value(depth).map(drop),
        };
        let (mut more, mut index) = (self.opens(closer), 0);
        while more {
            self.skip_space();
            let key_offset = self.offset;
            let key = if closer == "]" { index.to_string().into() } else { self.string()? };
            self.skip_space();
            self.expect(if closer == "]" { "" } else { ":" })?;
            self.skip_space();
            visit(depth, key, [key_offset, self.offset]);
            self.members(depth + 1, visit)?;
            (more, index) = (self.continues(closer)?, index + 1);
        }
        Ok(())
    }

    /// Passes the opening bracket, and tells whether a member follows.
    fn opens(&mut self, closer: &str) -> bool {
        self.offset += 1;
        self.skip_space();
        !self.take(closer)
    }

    fn continues(&mut self, closer: &str) -> Parsed<bool> {
        self.skip_space();
        if self.take(",") { Ok(true) } else { self.expect(closer).map(|()| false) }
    }

    fn string(&mut self) -> Parsed<Text> {
        self.expect("\"")?;
        let mut text = String::new();
        loop {
            let literal = self.take_while(|byte| byte >= 0x20 && byte != b'"' && byte != b'\\');
            if self.take("\"") {
                return Ok(if text.is_empty() { literal.into() } else { (text + literal).into() });
            }
            text.push_str(literal);
            // Neighbouring escapes are decoded together, as two may make one character.
            let mut units = Vec::new();
            while self.take("\\") {
                units.push(self.escape()?);
            }
            self.require(!units.is_empty())?;
            push_utf16(&mut text, &units);
        }
    }

    fn escape(&mut self) -> Parsed<u16> {
        let unit = match self.peek() {
            Some(byte @ (b'"' | b'\\' | b'/')) => byte,
            Some(b'b') => 0x08,
            Some(b'f') => 0x0C,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            _ => return self.hex_escape(),
        };
        self.offset += 1;
        Ok(unit.into())
    }

    fn hex_escape(&mut self) -> Parsed<u16> {
        self.expect("u")?;
        let digits = self.text.get(self.offset..self.offset + 4).filter(|d| !d.starts_with('+'));
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let unit = unit.ok_or(self.error())?;
        self.offset += 4;
        Ok(unit)
    }

    fn number(&mut self) -> Parsed<Value> {
        let start = self.offset;
        self.take("-");
        if !self.take("0") {
            self.digits()?;
        }
        if self.take(".") {
            self.digits()?;
        }
        if self.take("e") || self.take("E") {
            let _signed = self.take("+") || self.take("-");
            self.digits()?;
        }
        self.text[start..self.offset].parse().map(Value::Number).map_err(|_| self.error())
    }

    fn digits(&mut self) -> Parsed<()> {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        self.require(!digits.is_empty())
    }

    fn skip_space(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'));
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text[self.offset..];
        let length = rest.bytes().position(|byte| !accepts(byte)).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    fn take(&mut self, token: &str) -> bool {
        let found = self.text.as_bytes()[self.offset..].starts_with(token.as_bytes());
        self.offset += if found { token.len() } else { 0 };
        found
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        let found = self.take(token);
        self.require(found)
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    fn require(&self, condition: bool) -> Parsed<()> {
        if condition { Ok(()) } else { Err(self.error()) }
    }

    fn error(&self) -> SyntaxError {
        SyntaxError { offset: self.offset, is_too_large: false }
    }
}
