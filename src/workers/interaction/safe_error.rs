//! Errors that are fit to show to a model or a user: no credential, absolute path or stack frame.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::check::{is_composite, nonblank};
use crate::error::{Result, ensure};
use crate::text::first_characters;
use crate::text::known_secrets::KnownSecrets;
use crate::text::secret::without_url_secrets;
use crate::value::{Text, Value};

const MAX_CODE_LENGTH: usize = 64;
const MAX_MESSAGE_LENGTH: usize = 512;

/// More than this of a message is not searched, since it could hardly shrink to the limit.
const MAX_SEARCHED_LENGTH: usize = 8 * MAX_MESSAGE_LENGTH;

/// Matched against text in which every kind of whitespace has become a space. The groups hold what
/// stands around a leak.
static LEAK: LazyLock<Regex> = LazyLock::new(|| {
    let credential = r"\bbearer +[^ ]+|\bsk-[a-z0-9][a-z0-9_-]{5,}";
    let stack_frame =
        r"(^| )at +(?:async +)?(?:[^ ()]+ +\()?[^ ()]+\.[cm]?[jt]sx?:\d+(?::\d+)?\)?( |$)";
    let root = r"(?:[a-z]:[/\\]|\\\\[^/\\ ]+[/\\]|/[^/ ])";
    // Within quotes or brackets, a path may have spaces.
    let absolute_path = format!(r#"([("']){root}[^)"']*|(^| ){root}[^ ]*"#);
    Regex::new(&format!("(?i){credential}|{stack_frame}|{absolute_path}")).expect("valid pattern")
});

/// All that is kept of an error: `stack`, `cause` and any other field are dropped.
pub struct SafeError {
    pub code: Text,
    pub message: Text,
    pub retryable: Option<bool>,
}

impl SafeError {
    /// Fails if the message is unsafe.
    pub fn read(error: &Value) -> Result<Self> {
        Self::read_with(error, |message| nonblank(message, "error.message"))
    }

    /// Takes what is unsafe out of the message. The secrets in the environment are known only if
    /// `error` is the host's object.
    pub fn read_redacted(error: &Value) -> Result<Self> {
        Self::read_with(error, |message| {
            nonblank(&message.as_text().map(|it| redacted(&it, error)).into(), "error.message")
        })
    }

    fn read_with(error: &Value, read_message: impl Fn(&Value) -> Result<Text>) -> Result<Self> {
        ensure(is_composite(error), "Interaction error is required")?;
        let [code, message, retryable] = error.fields(["code", "message", "retryable"])?;
        let (code, message) = (nonblank(&code, "error.code")?, read_message(&message)?);
        let is_code_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
        let is_code = code.len() <= MAX_CODE_LENGTH && code.bytes().all(is_code_byte);
        ensure(is_code, "Invalid error code")?;
        ensure(is_safe(&message), "Unsafe interaction error message")?;
        let is_flag = retryable.is_undefined() || retryable.as_bool().is_some();
        ensure(is_flag, "error.retryable must be boolean")?;
        Ok(Self { code, message, retryable: retryable.as_bool() })
    }

    /// A failure has a `read_failure`, and must have an error. Any other error must be safe as it is.
    pub fn read_if(
        read_failure: Option<fn(&Value) -> Result<Self>>,
        error: &Value,
    ) -> Result<Option<Self>> {
        match read_failure {
            Some(read) => read(error).map(Some),
            None => error.defined().map(Self::read).transpose(),
        }
    }
}

impl From<SafeError> for Value {
    fn from(SafeError { code, message, retryable }: SafeError) -> Self {
        object! { "code" => code, "message" => message, "retryable" =>? retryable }
    }
}

/// `holder` itself, or a shallow copy of it whose `error` is the reduced one.
pub fn with_reduced_error(holder: Value, error: Option<SafeError>) -> Result<Value> {
    match error {
        Some(error) => holder.spread(&object! { "error" => error }),
        None => Ok(holder),
    }
}

fn is_safe(message: &Text) -> bool {
    message.utf16_len() <= MAX_MESSAGE_LENGTH
        && !message.contains(|character| character < ' ')
        && !LEAK.is_match(&message.replace(Text::is_space, " "))
}

/// `message` if it is safe, and else one short line of what is safe in it. `anchor` is any object of
/// the host's.
pub fn redacted(message: &Text, anchor: &Value) -> Text {
    // These are masked here but not refused by `is_safe`, since the JS package lets them pass. They
    // go before any cut, which would leave the start of one.
    let message = KnownSecrets::of(anchor).hide(message);
    let start = without_url_secrets(first_characters(&message, MAX_SEARCHED_LENGTH));
    if is_safe(&start) && !start.is_blank() {
        return start;
    }
    let words = start.split(|it| it < ' ' || Text::is_space(it)).filter(|word| !word.is_empty());
    let mut line = words.collect::<Vec<_>>().join(" ");
    // A frame takes the space before the next one with it, so a stack needs a second pass.
    for _ in 0..2 {
        line = LEAK.replace_all(&line, "${1}${3}${4}[redacted]${2}").into_owned();
    }
    let line = Text::from(line);
    let line = if line.utf16_len() > MAX_MESSAGE_LENGTH { shortened(&line) } else { line };
    if is_safe(&line) && !line.is_blank() { line } else { "No message can be shown".into() }
}

fn shortened(line: &str) -> Text {
    let mut length = 0;
    let fitting = line.chars().take_while(|character| {
        length += character.len_utf16();
        length < MAX_MESSAGE_LENGTH
    });
    fitting.chain(['…']).collect::<String>().into()
}
