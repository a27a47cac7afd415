//! The events of a streamed response. The last has the whole response, so deltas are only passed on.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;

use super::reply;
use crate::error::Result;
use crate::value::Value;
use crate::workers::infer::check::REPLY;
use crate::workers::infer::providers::complaint::Complaint;
use crate::workers::infer::providers::completion::{Bill, Completion};
use crate::workers::infer::providers::expectation::Expectation;
use crate::workers::infer::providers::openai_usage;
use crate::workers::infer::providers::stream::{Assembler, Delta, incomplete, parse_frame};

#[derive(Default)]
pub struct Events {
    /// The id and name of each function call, by its place in the output, and whether any of its
    /// arguments have been passed on.
    calls: HashMap<i64, ([Value; 2], bool)>,
    /// As each ended. Only these are sure to have their reasoning, and some servers send no others.
    items: BTreeMap<i64, Value>,
    response: Value,
}

impl Assembler for Events {
    fn accept(
        &mut self,
        data: &str,
        expectation: &Expectation,
        deltas: &mut Vec<Delta>,
    ) -> Result<()> {
        let event = parse_frame(data)?;
        let [kind, delta, index, item] = event.fields(["type", "delta", "output_index", "item"])?;
        let (kind, index) =
            (kind.as_text().unwrap_or_default(), index.as_integer().unwrap_or_default());
        match kind.strip_prefix("response.").unwrap_or(&kind) {
            "output_text.delta" => deltas.push(Delta::Text(REPLY.string(&delta, "delta")?)),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                deltas.push(Delta::Reasoning(REPLY.string(&delta, "delta")?));
            }
            "output_item.added" if item.get("type")? == "function_call".into() => {
                self.calls.insert(index, (item.fields(["call_id", "name"])?, false));
            }
            "function_call_arguments.delta" => deltas.extend(self.arguments(index, &delta)?),
            "output_item.done" => {
                if self.calls.get(&index).is_some_and(|(_, has_begun)| !has_begun) {
                    deltas
                        .extend(self.arguments(index, &item.get("arguments")?).unwrap_or_default());
                }
                self.items.insert(index, item);
                deltas.push(Delta::Unseen);
            }
            "completed" | "incomplete" | "failed" => {
                self.response = event.get("response")?;
                REPLY.object(&self.response, "response")?;
            }
            "error" | "" if kind == "error" || event.get("error")?.is_truthy() => {
                let message = "Provider stream reported an error";
                return Err(Complaint::of_body(&event).into_error(
                    "MODEL_ERROR",
                    message,
                    expectation,
                ));
            }
            _ => deltas.extend(delta.is_truthy().then_some(Delta::Unseen)),
        }
        Ok(())
    }

    fn has_ended(&self) -> bool {
        self.response.is_defined()
    }

    fn bill(&self) -> Result<Bill> {
        openai_usage::read(&self.response.get("usage")?)
    }

    fn finish(&mut self, expectation: &Expectation) -> Result<Completion> {
        if !self.has_ended() {
            return Err(incomplete("Provider stream ended before response.completed"));
        }
        if self.response.get("output")?.items()?.is_none_or(|all| all.len() <= self.items.len()) {
            let items = Value::from_iter(take(&mut self.items).into_values());
            self.response = self.response.spread(&object! { "output" => items })?;
        }
        reply::read(&self.response, expectation)
    }
}

impl Events {
    fn arguments(&mut self, index: i64, piece: &Value) -> Result<Option<Delta>> {
        let arguments = REPLY.string(piece, "delta")?;
        Ok(self.calls.get_mut(&index).map(|([id, name], has_begun)| {
            *has_begun = true;
            Delta::Action { index, id: id.clone(), name: name.clone(), arguments }
        }))
    }
}
