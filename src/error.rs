//! The one error type of the core.
//!
//! An error is either something the host threw, which must reach the caller as the very same
//! value, or one of ours, which `js/errors.ts` turns into an instance of the named class.

use std::rc::Rc;

use crate::value::{Operand, Request, Text, Value};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// Whatever a host callback threw or rejected with, or an abort reason.
    Thrown(Value),
    Raised(Rc<Raised>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Raised {
    /// The name of a JavaScript class that `js/errors.ts` knows.
    pub class: &'static str,
    pub message: Text,
    pub code: Option<Text>,
    /// Whatever else the class's constructor needs.
    pub detail: Value,
}

impl Error {
    /// A plain `Error`.
    pub fn new(message: impl Into<Text>) -> Self {
        Self::of("Error", message)
    }

    /// An instance of `class`, without a code.
    pub fn of(class: &'static str, message: impl Into<Text>) -> Self {
        Raised { class, message: message.into(), code: None, detail: Value::Undefined }.into()
    }

    /// An instance of `class` with a `code` property.
    pub fn coded(class: &'static str, code: impl Into<Text>, message: impl Into<Text>) -> Self {
        let (code, message) = (Some(code.into()), message.into());
        Raised { class, message, code, detail: Value::Undefined }.into()
    }

    /// An instance of `class` whose constructor takes `detail`.
    pub fn detailed(class: &'static str, message: impl Into<Text>, detail: Value) -> Self {
        Raised { class, message: message.into(), code: None, detail }.into()
    }

    /// One of ours with `detail` for its constructor. What the host threw stays as it is.
    pub fn with_detail(self, detail: Value) -> Self {
        match self {
            Self::Raised(raised) => Raised { detail, ..Rc::unwrap_or_clone(raised) }.into(),
            thrown => thrown,
        }
    }

    /// One of ours with `more` added to its detail.
    pub fn with_more_detail(self, more: Value) -> Self {
        let Self::Raised(raised) = &self else { return self };
        let detail = raised.detail.spread(&more).unwrap_or_default();
        self.with_detail(detail)
    }

    /// A field of the detail of one of ours.
    pub fn detail(&self, key: &str) -> Value {
        let Self::Raised(raised) = self else { return Value::Undefined };
        raised.detail.get(key).unwrap_or_default()
    }

    /// Also of a thrown string, or of an object that only looks like an error. It may be empty.
    pub fn message(&self) -> Text {
        match self {
            Self::Raised(raised) => raised.message.clone(),
            Self::Thrown(value) => {
                value.as_text().or_else(|| value.get("message").ok()?.as_text()).unwrap_or_default()
            }
        }
    }

    /// One of ours as an instance in the host that holds `anchor`, so that it has an identity.
    pub fn built_by(self, anchor: &Value) -> Self {
        let (Self::Raised(raised), Value::Host(handle)) = (&self, anchor) else { return self };
        let built = handle.host().ask(Request::Raise, &[Operand::One(&raised.fields())]);
        built.map_or(self, Self::Thrown)
    }

    /// A field of an instance of `class`, or of its detail while it has not been built.
    pub fn field(&self, class: &str, key: &str) -> Value {
        let holder = match self {
            Self::Thrown(value) => value,
            Self::Raised(raised) => &raised.detail,
        };
        let field = self.describe().filter(|it| it.class == class).map(|_| holder.get(key));
        field.and_then(Result::ok).into()
    }

    /// The code and message, if this is an instance of `class`. A look-alike has none.
    pub fn code_and_message(&self, class: &str) -> Option<(Text, Text)> {
        let error = self.describe().filter(|error| error.class == class)?;
        Some((error.code?, error.message))
    }

    /// What a `catch` block could tell about this error; nothing if it is not an `Error`.
    pub fn describe(&self) -> Option<Description> {
        match self {
            Self::Thrown(value) => {
                let [class, name, message, code] = value.error_fields()?;
                Some(Description {
                    class: class.as_text()?,
                    name: name.as_text().unwrap_or_default(),
                    message: message.as_text().unwrap_or_default(),
                    code: code.as_text(),
                })
            }
            Self::Raised(raised) => Some(Description {
                class: raised.class.into(),
                name: raised.class.into(),
                message: raised.message.clone(),
                code: raised.code.clone(),
            }),
        }
    }
}

impl Raised {
    /// The `RaisedFields` of `js/errors.ts`.
    pub fn fields(&self) -> Value {
        array![self.class, &self.message, self.code.clone(), &self.detail]
    }
}

impl From<Raised> for Error {
    fn from(raised: Raised) -> Self {
        Self::Raised(Rc::new(raised))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    /// The class of this package that the error is an instance of, or else `Error`.
    pub class: Text,
    pub name: Text,
    pub message: Text,
    pub code: Option<Text>,
}

/// Fails with a plain `Error` unless `condition` holds.
pub fn ensure(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::new(message)) }
}
