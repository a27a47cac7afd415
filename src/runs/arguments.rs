//! Checking what a host passes to the methods of a store.

use std::collections::HashSet;

use super::header::Status;
use super::invalid;
use crate::agent::plain_copy;
use crate::checkpoint::Json;
use crate::error::{Error, Result};
use crate::text::spelling;
use crate::value::id::uuid;
use crate::value::{Text, Value};

const MAX_ID_BYTES: usize = 256;

/// The named fields of options that have no others. A condition that was passed over would have
/// runs deleted, or shown, that it was to spare.
pub fn only<const N: usize>(options: &Value, keys: [&'static str; N]) -> Result<[Value; N]> {
    let given = options.present().map_or(Ok(Some(Default::default())), Value::entries)?;
    let given = given.ok_or_else(|| invalid("The options must be an object"))?;
    match given.iter().find(|(key, value)| value.is_defined() && !keys.contains(&key.as_str())) {
        Some((key, _)) => {
            let hint = spelling::hint(key, &keys).unwrap_or_default();
            Err(invalid(format!("Unknown option {key}: {hint}")))
        }
        None => options.fields(keys),
    }
}

pub fn json_argument(name: &str, value: &Value) -> Result<Value> {
    let Some(value) = value.defined() else { return Ok(Value::Undefined) };
    Json::capture(value).map(|it| it.value).map_err(|error| match error {
        Error::Raised(it) if it.class == "Error" => invalid(format!("{name} must be JSON")),
        error => error,
    })
}

pub fn state_update(update: &Value) -> Result<Value> {
    const PROBLEM: &str = "update must be a JSON object";
    match plain_copy(update) {
        Ok(copy) if copy.is_object() => Ok(copy),
        Ok(_) => Err(invalid(PROBLEM)),
        Err(Error::Raised(cause)) => Err(invalid(format!("{PROBLEM}: {}", cause.message))),
        Err(thrown) => Err(thrown),
    }
}

pub fn id_of(id: &Value) -> Result<String> {
    let id = id.as_nonblank().filter(|id| id.len() <= MAX_ID_BYTES);
    let problem = || invalid(format!("A run's id must be text of 1 to {MAX_ID_BYTES} bytes"));
    stored_id(&id.ok_or_else(problem)?)
}

pub fn id_prefix(prefix: &Value) -> Result<String> {
    stored_id(&prefix.as_text().ok_or_else(|| invalid("prefix must be a string"))?)
}

/// A storage holds UTF-8, in which all lone surrogates would be one character.
fn stored_id(id: &Text) -> Result<String> {
    let problem = || invalid("A run's id must not hold a lone surrogate");
    id.is_well_formed().then(|| id.to_utf8().into()).ok_or_else(problem)
}

pub fn new_id(id: &Value) -> Result<String> {
    id.defined().map_or_else(|| Ok(uuid().to_string()), id_of)
}

pub fn id_list(ids: &Value) -> Result<HashSet<String>> {
    let problem = || invalid("ids must be an array of strings");
    let ids = ids.snapshot()?.items()?.ok_or_else(problem)?;
    ids.iter().map(|id| stored_id(&id.as_text().ok_or_else(problem)?)).collect()
}

pub fn status_of(status: &Value) -> Result<Option<Status>> {
    let problem =
        || invalid(format!("status must be one of {}", Status::ALL.map(|it| it.1).join(", ")));
    let known = |status: &Value| Status::named(&status.as_text()?);
    status.defined().map(|it| known(it).ok_or_else(problem)).transpose()
}

pub fn page_of(options: &Value) -> Result<(u64, usize)> {
    let [from, limit] = options.fields(["from", "limit"])?;
    Ok((count("from", &from)?.unwrap_or_default(), limit_of(&limit)?))
}

pub fn limit_of(limit: &Value) -> Result<usize> {
    Ok(count("limit", limit)?.map_or(usize::MAX, |it| it as usize))
}

pub fn count(name: &str, number: &Value) -> Result<Option<u64>> {
    let whole = |it: &Value| it.as_integer()?.try_into().ok();
    let problem = || invalid(format!("{name} must be a whole number"));
    number.defined().map(|it| whole(it).ok_or_else(problem)).transpose()
}
