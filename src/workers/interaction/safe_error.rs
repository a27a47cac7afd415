//! Errors that are fit to show to a model or a user: no credential, absolute path or stack frame.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::check::{is_composite, nonblank};
use crate::error::{Result, ensure};
use crate::value::{Text, Value};

const MAX_CODE_LENGTH: usize = 64;
const MAX_MESSAGE_LENGTH: usize = 512;

/// Matched against text in which every kind of whitespace has become a space.
static LEAK: LazyLock<Regex> = LazyLock::new(|| {
    // There is no word boundary here, so `task-1` counts. Programs can observe that, so it stays.
    let credential = r"bearer |sk-[a-z0-9]";
    let absolute_path = r#"(?:^|[ ("'])(?:[a-z]:[/\\]|\\\\[^/\\ ]+[/\\]|/[^/ ])"#;
    let stack_frame =
        r"(?:^| )at +(?:async +)?(?:[^ ()]+ +\()?[^ ()]+\.[cm]?[jt]sx?:\d+(?::\d+)?\)?(?: |$)";
    Regex::new(&format!("(?i){credential}|{absolute_path}|{stack_frame}")).expect("valid pattern")
});

/// All that is kept of an error: `stack`, `cause` and any other field are dropped.
pub struct SafeError {
    pub code: Text,
    pub message: Text,
    pub retryable: Option<bool>,
}

impl SafeError {
    pub fn read(error: &Value) -> Result<Self> {
        ensure(is_composite(error), "Interaction error is required")?;
        let [code, message, retryable] = error.fields(["code", "message", "retryable"])?;
        let (code, message) =
            (nonblank(&code, "error.code")?, nonblank(&message, "error.message")?);
        let is_code_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
        let is_code = code.len() <= MAX_CODE_LENGTH && code.bytes().all(is_code_byte);
        ensure(is_code, "Invalid error code")?;
        ensure(is_safe(&message), "Unsafe interaction error message")?;
        let is_flag = retryable.is_undefined() || retryable.as_bool().is_some();
        ensure(is_flag, "error.retryable must be boolean")?;
        Ok(Self { code, message, retryable: retryable.as_bool() })
    }

    /// An error is `required` of a failure, and checked whenever there is one.
    pub fn read_if(required: bool, error: &Value) -> Result<Option<Self>> {
        (required || error.is_defined()).then(|| Self::read(error)).transpose()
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
