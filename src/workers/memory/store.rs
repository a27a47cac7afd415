//! The port to where records are kept, and its adapter for a store written in JavaScript.

use crate::error::Result;
use crate::value::{Pending, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Get,
    Query,
    Search,
    Write,
    Update,
    Delete,
}

impl Operation {
    pub fn of_node(node: &str) -> Option<Self> {
        Some(match node {
            "MEMORY.GET" => Self::Get,
            "MEMORY.QUERY" => Self::Query,
            "MEMORY.SEARCH" => Self::Search,
            "MEMORY.WRITE" => Self::Write,
            "MEMORY.UPDATE" => Self::Update,
            "MEMORY.DELETE" => Self::Delete,
            _ => return None,
        })
    }
}

pub trait MemoryStore {
    fn can_search(&self) -> Result<bool>;

    fn refuses_unknown_fields(&self, operation: Operation) -> Result<bool>;

    /// Carries out a request that has been checked. The answer is not trusted.
    fn perform(&self, operation: Operation, request: Value) -> Pending;
}

/// The host's store. Its methods are looked up on each call, so it needs only those in use.
pub struct HostStore {
    pub store: Value,
    /// Searches in place of the store, when there is one.
    pub search: Value,
    /// The second argument of every method.
    pub options: Value,
}

impl HostStore {
    fn searcher(&self) -> &Value {
        self.search.present().unwrap_or(&self.store)
    }

    fn method(&self, operation: Operation) -> (&Value, &'static str) {
        match operation {
            Operation::Get => (&self.store, "get"),
            Operation::Query => (&self.store, "query"),
            Operation::Search => (self.searcher(), "search"),
            Operation::Write => (&self.store, "write"),
            Operation::Update => (&self.store, "update"),
            Operation::Delete => (&self.store, "delete"),
        }
    }
}

impl MemoryStore for HostStore {
    fn can_search(&self) -> Result<bool> {
        Ok(self.searcher().get("search")?.is_function())
    }

    /// The built-in store marks its methods, which lasts when a host copies them into its own.
    fn refuses_unknown_fields(&self, operation: Operation) -> Result<bool> {
        let (owner, method) = self.method(operation);
        Ok(owner.get(method)?.get("refusesUnknownFields")? == true.into())
    }

    fn perform(&self, operation: Operation, request: Value) -> Pending {
        let (owner, method) = self.method(operation);
        owner.call_method_async(method, &[request, self.options.clone()])
    }
}
