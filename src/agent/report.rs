//! Finding every independent problem of a definition, instead of only the first.

use std::cell::RefCell;
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::text::spelling::{did_you_mean, one_of};

/// Checking ends after this many problems.
const MAX_PROBLEMS: usize = 200;

/// By default the first problem ends the checking. One that is `collecting` notes it and goes on.
#[derive(Clone, Default)]
pub struct Report(Option<Rc<RefCell<Vec<Error>>>>);

impl Report {
    pub fn collecting() -> Self {
        Self(Some(Rc::default()))
    }

    /// Gives `None` for a failed check that the caller should go on from.
    pub fn recover<T>(&self, checked: Result<T>) -> Result<Option<T>> {
        match (checked, &self.0) {
            (Ok(value), _) => Ok(Some(value)),
            (Err(problem), Some(problems)) if self.count() + 1 < MAX_PROBLEMS => {
                problems.borrow_mut().push(problem);
                Ok(None)
            }
            (Err(problem), _) => Err(problem),
        }
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(0, |problems| problems.borrow().len())
    }

    pub fn into_problems(self) -> Vec<Error> {
        self.0.map(|problems| problems.take()).unwrap_or_default()
    }

    /// Adds to `problem` the candidate that `name` is most likely a slip for, and the choices.
    pub fn hinted<S: AsRef<str>>(
        &self,
        problem: Error,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Error {
        if self.0.is_none() {
            return problem;
        }
        let candidates: Vec<S> = candidates.into_iter().collect();
        let (hint, choices) = (did_you_mean(name, &candidates), one_of(&candidates));
        problem.with_more_detail(object! { "hint" =>? hint, "choices" =>? choices })
    }
}
