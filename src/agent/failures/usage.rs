//! What is done with a value, and at which path within it.

use super::is_wrapped;
use crate::agent::plan::Invocation;
use crate::value::Text;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Use<'a> {
    pub kind: Kind,
    pub path: Vec<Segment<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Nothing is known but that the expression is evaluated.
    Evaluated,
    Read,
    /// A Node gets all that is at the path.
    Given,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Segment<'a> {
    Key(&'a str),
    AnyElement,
}

impl<'a> Use<'a> {
    pub fn whole(kind: Kind) -> Self {
        Self { kind, path: Vec::new() }
    }

    /// The same use, seen from a value that has this one at `path`.
    pub fn within(self, path: impl IntoIterator<Item = Segment<'a>>) -> Self {
        Self { path: path.into_iter().chain(self.path).collect(), ..self }
    }

    pub fn member(&self, name: &str) -> Option<Self> {
        self.part(|segment| segment == Segment::Key(name))
    }

    pub fn at_index(&self, index: usize) -> Option<Self> {
        self.part(|segment| match segment {
            Segment::Key(key) => key.parse() == Ok(index),
            Segment::AnyElement => true,
        })
    }

    /// The use of an element whose index is not known.
    pub fn element(&self) -> Option<Self> {
        self.part(|segment| !matches!(segment, Segment::Key(key) if key.parse::<usize>().is_err()))
    }

    /// The use of a part of the value, if it is used. A use of the whole is one of each part.
    fn part(&self, leads_there: impl Fn(Segment) -> bool) -> Option<Self> {
        match self.path.split_first() {
            None => Some(self.clone()),
            Some((&first, rest)) => leads_there(first).then(|| Self { path: rest.into(), ..*self }),
        }
    }
}

pub fn keys(path: &[Text]) -> Vec<Segment<'_>> {
    path.iter().map(|key| Segment::Key(key)).collect()
}

pub fn tells_of_failure(key: &str) -> bool {
    matches!(key, "status" | "error")
}

/// Whether such a use of `path`, in the output of one call, deals with its failure.
pub fn deals_with(invocation: &Invocation, kind: Kind, path: &[Segment]) -> bool {
    let path = match path {
        [Segment::Key("result"), rest @ ..] if is_wrapped(invocation) => rest,
        _ => path,
    };
    match path.first() {
        None => kind == Kind::Given,
        Some(first) => matches!(first, Segment::Key(key) if tells_of_failure(key)),
    }
}
