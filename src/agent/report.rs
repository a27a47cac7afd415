//! Finding every independent problem of a definition, instead of only the first.

use std::cell::RefCell;
use std::rc::Rc;

use super::diagnostic::with_detail;
use crate::error::{Error, Result};

/// Checking ends after this many problems.
const MAX_PROBLEMS: usize = 200;
/// Longer names get no hint, since comparing two takes the product of their lengths.
const MAX_HINTED_LENGTH: usize = 64;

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

    /// Adds to `problem` the candidate that `name` is most likely a slip for.
    pub fn hinted<S: AsRef<str>>(
        &self,
        problem: Error,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Error {
        if self.0.is_none() || name.len() > MAX_HINTED_LENGTH {
            return problem;
        }
        let tolerance = (name.len() / 3).max(1);
        let distance = |it: &str| strsim::osa_distance(&name.to_lowercase(), &it.to_lowercase());
        let closest = candidates
            .into_iter()
            .filter(|it| it.as_ref() != name && it.as_ref().len().abs_diff(name.len()) <= tolerance)
            .map(|it| (distance(it.as_ref()), it))
            .filter(|(distance, _)| *distance <= tolerance)
            .min_by_key(|(distance, _)| *distance);
        let hint = closest.map(|(_, it)| format!("did you mean \"{}\"?", it.as_ref()));
        with_detail(problem, object! { "hint" =>? hint })
    }
}
