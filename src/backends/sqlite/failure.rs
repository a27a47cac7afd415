//! An error that can travel from a database's thread to the host's.

use std::path::Path;

use crate::error::Error;

pub type Outcome<T> = Result<T, Failure>;

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The caller's doing: an error of `class` with a `code`.
    Refused { class: &'static str, code: &'static str, message: String },
    /// The file's or SQLite's doing: a plain `Error`. The text holds no stored data.
    Broken(String),
}

impl Failure {
    /// Names the file that could not be opened. SQLite does not tell that its folder is missing.
    pub fn on_opening(self, path: &str) -> Self {
        let folder = Path::new(path).parent().filter(|it| !it.as_os_str().is_empty());
        match self {
            Self::Broken(_) if folder.is_some_and(|it| matches!(it.try_exists(), Ok(false))) => {
                Self::Broken(format!("cannot open {path}: its folder does not exist"))
            }
            Self::Broken(cause) => Self::Broken(format!("cannot open {path}: {cause}")),
            refused => refused,
        }
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused { class, code, message } => Self::coded(class, code, message),
            Failure::Broken(cause) => Self::new(format!("SQLite: {cause}")),
        }
    }
}
