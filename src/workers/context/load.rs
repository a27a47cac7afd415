//! CONTEXT.LOAD: Messages, References and items become a Context.

use std::rc::Rc;

use super::canonical::stable_id;
use super::draft::Draft;
use super::elements::{Element, read_elements};
use super::errors::{coded, invalid_output, require};
use super::execution::Execution;
use super::item_info::{ItemInfo, inline_bytes};
use super::list::{List, hand_out};
use super::media;
use super::repeats::{self, MessageIds};
use super::validate::{self, Path, SourceKind};
use crate::error::Result;
use crate::value::Value;

pub async fn load(input: &Value, execution: &Execution) -> Result<Value> {
    let [sources, resolve] = input.fields(["sources", "resolveReferences"])?;
    let path = Path::Root("sources");
    validate::array(&sources, path)?;
    let (copies, elements) = read_elements(&execution.host, &sources, |index, element| {
        if let Element::New(source) = &element {
            validate::source(source, path.index(index))?;
        }
        Ok(element)
    })?;
    let is_flag = resolve.is_undefined() || resolve.as_bool().is_some();
    require(is_flag, "resolveReferences must be boolean")?;
    let resolver = resolve.is_truthy().then(|| Resolver::new(&sources, execution)).transpose()?;

    let mut draft = Draft::new(&execution.policy, elements.len());
    let (mut infos, mut all_made) = (Vec::new(), Vec::new());
    let mut message_ids = MessageIds::default();
    for (index, element) in elements.into_iter().enumerate() {
        let (info, made) = match element {
            Element::Known(info) => (info, None),
            Element::New(source) => {
                let made = match &resolver {
                    Some(resolver) if SourceKind::of(&source)? == SourceKind::Reference => {
                        Some(reference_item(&source, resolver.resolve(index).await?)?)
                    }
                    _ if SourceKind::of(&source)? == SourceKind::Message => {
                        Some(message_ids.distinguish(message_item(&source)?)?)
                    }
                    _ => converted(&source)?,
                };
                (Rc::new(ItemInfo::of(made.as_ref().unwrap_or(&source))?), made)
            }
        };
        message_ids.note(&info.id);
        draft.put(&info, index)?;
        infos.push(info);
        all_made.push(made);
    }
    let list = List::new(copies, infos, all_made);
    let items: Vec<_> = draft.finish()?.into_iter().map(|index| list.item(index)).collect();
    hand_out(&execution.host, &items)
}

/// The item that the snapshot of a source becomes; `None` if it is one already.
pub fn converted(source: &Value) -> Result<Option<Value>> {
    Ok(match SourceKind::of(source)? {
        SourceKind::Item => None,
        SourceKind::Message => Some(message_item(source)?),
        SourceKind::Reference => {
            let part = object! { "type" => "reference", "reference" => source };
            Some(reference_item(source, array![part])?)
        }
    })
}

/// The Message's own metadata is kept: it has the ids that pair calls with their results.
fn message_item(message: &Value) -> Result<Value> {
    let [role, content, name, own] = message.fields(["role", "content", "name", "metadata"])?;
    let mut metadata = object! { "sourceType" => "message", "role" => role, "name" =>? name };
    if own.is_plain_object() {
        metadata = own.json_form()?.spread(&metadata)?;
    }
    let id = stable_id(repeats::PREFIX, message)?;
    Ok(object! { "id" => id, "content" => content, "metadata" => metadata })
}

fn reference_item(reference: &Value, content: Value) -> Result<Value> {
    Ok(object! {
        "id" => stable_id("reference", reference)?,
        "content" => content,
        "source" => reference,
        "metadata" => object! { "sourceType" => "reference" },
    })
}

struct Resolver<'a> {
    service: Value,
    /// The caller's own objects, which are what the service receives.
    sources: Rc<Vec<Value>>,
    execution: &'a Execution,
}

impl<'a> Resolver<'a> {
    fn new(sources: &Value, execution: &'a Execution) -> Result<Self> {
        let missing = || coded("RESOLVER_UNAVAILABLE", "Reference resolver is not configured");
        let service = execution.service("referenceResolver")?.ok_or_else(missing)?;
        Ok(Self { service, sources: sources.items()?.unwrap_or_default(), execution })
    }

    async fn resolve(&self, index: usize) -> Result<Value> {
        let Execution { host, signal, policy, .. } = self.execution;
        let reference = self.sources.get(index).into();
        let answer = self.execution.ask(&self.service, "resolve", reference).await?;
        signal.check()?;
        let content = (host.read(&answer).ok())
            .filter(|content| validate::content(content, Path::Root("content")).is_ok())
            .ok_or_else(|| invalid_output("Resolver returned invalid content"))?;
        if inline_bytes(&media::set_aside(&content)?.0)? > policy.max_inline_bytes {
            let problem = "Resolved content exceeds inline byte limit";
            return Err(coded("INLINE_LIMIT_EXCEEDED", problem));
        }
        Ok(content)
    }
}
