//! What the HTTP server asks of the core, besides its run store.

use crate::error::{Error, Result};
use crate::text::secret::masked_line;
use crate::value::schema::{Schema, Subject};
use crate::value::{Text, Value};
use crate::workers::interaction::safe_error::redacted;

exports![check_body, redact];

fn check_body(schema: Value, body: Value) -> Result<()> {
    const BODY: Subject = Subject("The body", Error::new);
    Schema::compile(&schema, BODY)?.check(&body, BODY)
}

fn redact(message: Text) -> Result<Text> {
    Ok(masked_line(&redacted(message)))
}
