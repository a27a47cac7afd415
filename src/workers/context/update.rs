//! CONTEXT.UPDATE: removes items, then adds and replaces others.

use std::rc::Rc;

use foldhash::HashSet;

use super::draft::Draft;
use super::errors::coded;
use super::execution::Execution;
use super::host::ContextHost;
use super::item_info::ItemInfo;
use super::list::{List, hand_out};
use super::policy::Duplicate;
use super::repeats::distinguish_repeats;
use super::validate::{self, INGRESS_FIELDS, Path, optional};
use crate::error::Result;
use crate::value::{Object, Text, Value};

pub fn update(input: &Value, context: &List, execution: &Execution) -> Result<Value> {
    let Execution { host, policy, .. } = execution;
    let [add, ingress, remove_ids] = input.fields(["add", "ingress", "removeIds"])?;
    let mut add = optional(&add, Path::Root("add"), |add, path| List::of_items(host, add, path))?;
    let ingress = optional(&ingress, Path::Root("ingress"), |it, path| admit(host, it, path))?;
    let remove_ids = optional(&remove_ids, Path::Root("removeIds"), ids)?.unwrap_or_default();

    let unwanted: HashSet<_> = remove_ids.iter().collect();
    if let (Some(add), Duplicate::Replace) = (&mut add, policy.duplicate) {
        let kept = context.iter().filter(|item| !unwanted.contains(&item.id));
        add.replace(distinguish_repeats(kept, add)?);
    }
    let newcomers: Vec<_> = add.iter().chain(&ingress).flat_map(List::iter).collect();
    let new_ids: HashSet<_> = newcomers.iter().map(|item| &item.id).collect();
    let mut removed = HashSet::default();
    let mut draft = Draft::new(policy, context.len() + newcomers.len());
    for item in context.iter() {
        if let Some(&id) = unwanted.get(&item.id) {
            removed.insert(id);
        } else if new_ids.contains(&item.id) {
            draft.put(&item, item)?;
        } else {
            item.check_inline(policy)?;
            draft.push_unique(item);
        }
    }
    if policy.rejects_missing_removal
        && let Some(id) = remove_ids.iter().find(|id| !removed.remove(id))
    {
        return Err(coded("MISSING_ITEM", format!("Cannot remove missing Context item: {id}")));
    }
    newcomers.iter().try_for_each(|&item| draft.put(&item, item))?;
    hand_out(host, &draft.finish()?)
}

fn ids(array: &Value, path: Path) -> Result<Vec<Text>> {
    validate::array(array, path)?;
    let id = |(index, id)| validate::nonempty(id, path.index(index));
    array.snapshot()?.items()?.unwrap_or_default().iter().enumerate().map(id).collect()
}

/// Validates ingress entries and makes items of them.
fn admit(host: &ContextHost, entries: &Value, path: Path) -> Result<List> {
    validate::array(entries, path)?;
    let (mut infos, mut made) = (Vec::new(), Vec::new());
    for (index, entry) in ingress_fields(host, entries)?.iter().enumerate() {
        validate::ingress(entry, path.index(index))?;
        let [id, node, content, reference, metadata] = entry.fields(INGRESS_FIELDS)?;
        let item = object! {
            "id" => id,
            "content" => content,
            "metadata" => metadata.spread(&object! { "sourceNode" => node })?,
            "source" =>? reference,
        };
        infos.push(Rc::new(ItemInfo::of(&item)?));
        made.push(Some(item));
    }
    Ok(List::new(Value::Undefined, infos, made))
}

/// A snapshot of each entry without the fields that are dropped, which may be anything at all.
fn ingress_fields(host: &ContextHost, entries: &Value) -> Result<Rc<Vec<Value>>> {
    let rows = entries.rows(INGRESS_FIELDS, [])?.unwrap_or_default();
    let kept = rows.into_iter().map(|(entry, fields, [])| {
        let fields = INGRESS_FIELDS.map(Text::from).into_iter().zip(fields).collect();
        Value::from(entry.is_object().then(|| Object::from_distinct(fields)))
    });
    Ok(host.frozen_copy(&kept.collect())?.snapshot()?.items()?.unwrap_or_default())
}
