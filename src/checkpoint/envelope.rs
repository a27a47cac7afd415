//! What every kind of checkpoint is wrapped in. The digest detects damage; it is no signature.

use super::Json;
use crate::error::{Error, Result, ensure};
use crate::value::{Text, Value};

const FORMAT: f64 = 1.0;

pub struct Envelope {
    scope: Json,
    version: Json,
    pub state: Json,
    pub digest: Text,
}

impl Envelope {
    /// `checkpointState`. The labels are checked before the state is looked at.
    pub fn seal(
        scope: &Value,
        version: &Value,
        state: impl FnOnce() -> Result<Json>,
    ) -> Result<Self> {
        let (Some(scope), Some(version)) = (scope.as_nonblank(), version.as_nonblank()) else {
            return Err(Error::new("Checkpoint scope and version are required"));
        };
        Ok(Self::new((&scope).into(), (&version).into(), state()?))
    }

    /// `restoreState`: verifies a stored checkpoint against the labels that the caller expects.
    pub fn open(checkpoint: &Value, scope: &Value, version: &Value) -> Result<Self> {
        const MISMATCH: &str = "Checkpoint scope, version or integrity mismatch";
        let [format, stored_scope, stored_version, state, digest] =
            checkpoint.fields(["format", "scope", "version", "state", "digest"])?;
        let matches =
            format == FORMAT.into() && stored_scope.is(scope) && stored_version.is(version);
        ensure(matches && state.is_defined(), MISMATCH)?;
        let envelope =
            Self::new(Json::capture(scope)?, Json::capture(version)?, Json::capture(&state)?);
        ensure(digest.as_text().as_ref() == Some(&envelope.digest), MISMATCH)?;
        Ok(envelope)
    }

    fn new(scope: Json, version: Json, state: Json) -> Self {
        let covered = [("scope", &scope), ("version", &version), ("state", &state)];
        let digest = Json::object(covered.map(|(key, field)| (key.into(), field))).digest();
        Self { scope, version, state, digest }
    }

    /// The checkpoint as the host gets it.
    pub fn to_value(&self) -> Value {
        object! {
            "format" => FORMAT,
            "scope" => &self.scope.value,
            "version" => &self.version.value,
            "state" => &self.state.value,
            "digest" => &self.digest,
        }
    }

    /// The checkpoint as part of another's state.
    pub fn to_json(&self) -> Result<Json> {
        let (format, digest) = (Json::capture(&FORMAT.into())?, Json::from(&self.digest));
        let fields = [
            ("format", &format),
            ("scope", &self.scope),
            ("version", &self.version),
            ("state", &self.state),
            ("digest", &digest),
        ];
        Ok(Json::object(fields.map(|(key, field)| (key.into(), field))))
    }

    /// The fields that every execution event about this checkpoint has.
    pub fn event(&self, run_id: &Value, execution_id: &Value) -> Value {
        object! {
            "scope" => &self.scope.value,
            "digest" => &self.digest,
            "runId" =>? run_id,
            "executionId" =>? execution_id,
        }
    }
}
