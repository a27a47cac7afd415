//! What the HTTP server asks of the core, besides its run store.

use crate::error::{Error, Result};
use crate::text::known_secrets::{KnownSecrets, among_variables};
use crate::text::secret::masked_line;
use crate::value::schema::{Schema, Subject};
use crate::value::{Function, Text, Value};
use crate::workers::interaction::safe_error::redacted;

exports![check_body, redact, secret_mask];

fn check_body(schema: Value, body: Value) -> Result<()> {
    const BODY: Subject = Subject("The body", Error::new);
    Schema::compile(&schema, BODY)?.check(&body, BODY)
}

fn redact(message: Text, anchor: Value) -> Result<Text> {
    Ok(masked_line(&redacted(&message, &anchor)))
}

/// `{ hide(text) }`
fn secret_mask(environments: Value) -> Result<Value> {
    let environments = environments.items()?.unwrap_or_default();
    let secrets = KnownSecrets::with(environments.iter().flat_map(among_variables).collect());
    Ok(object! { "hide" => Function::new(move |[text]| Ok(secrets.hide(&text.to_js_string()?))) })
}
