//! CONTEXT.COMPRESS: drops whole groups until the budgets hold, or has a compressor do better.

use foldhash::HashSet;

use super::budget::{Budget, Cost, requested};
use super::errors::{invalid_output, unsatisfiable};
use super::execution::Execution;
use super::groups::{Groups, Returned, check_unchanged, check_whole, is_protected};
use super::item_info::Metadata;
use super::list::{Item, List, hand_out};
use super::pairing::Pairing;
use super::rank::sortable;
use super::validate::Path;
use crate::error::Result;
use crate::value::Value;

pub async fn compress(input: &Value, context: &List, execution: &Execution) -> Result<Value> {
    let host = &execution.host;
    let budget = budget(input, execution)?;
    let answer;
    let survivors = match execution.service("compressor")? {
        Some(compressor) => {
            let request = input.spread(&object! { "context" => context.to_context(host)? })?;
            let compressed = execution.ask(&compressor, "compress", request).await?;
            answer = List::of_context(host, &compressed, Path::Root("context"))
                .map_err(|_| invalid_output("Compressor returned an invalid Context"))?;
            check_compressed(&answer, context)?
        }
        None => prune(context, &budget).await?,
    };
    if survivors.len() > budget.items {
        return Err(invalid_output("Compressor exceeded maxItems"));
    }
    if !budget.admits(budget.total(&survivors).await?) {
        return Err(invalid_output("Compressor exceeded maxTokens"));
    }
    survivors.iter().try_for_each(|item| item.check_inline(&execution.policy))?;
    hand_out(host, &survivors)
}

pub fn budget<'a>(input: &Value, execution: &'a Execution) -> Result<Budget<'a>> {
    let [max_tokens, max_items] = input.fields(["maxTokens", "maxItems"])?;
    let max_tokens = requested(&max_tokens, "maxTokens")?;
    Budget::new(requested(&max_items, "maxItems")?, max_tokens, execution)
}

/// The built-in strategy: the most valuable groups that fit, with no gaps filled, in input order.
pub async fn prune<'a>(context: &'a List, budget: &Budget<'_>) -> Result<Vec<Item<'a>>> {
    let mut items: Vec<_> = context.iter().collect();
    let costs = budget.costs(&items).await?;
    let add = |spent, group: &[Item]| group.iter().fold(spent, |sum, it| sum + costs[it.index]);

    let groups = Groups::of(context.iter(), &Pairing::of(context));
    let mut spent = Cost::default();
    let mut droppable = Vec::with_capacity(items.len());
    for group in groups.iter() {
        if is_protected(group) {
            spent = add(spent, group);
        } else {
            droppable.push((worth(group, items.len()), group));
        }
    }
    if !budget.admits(spent) {
        return Err(unsatisfiable());
    }

    // The sort is stable, so of two equal groups the earlier one is dropped first.
    droppable.sort_by_key(|&(worth, _)| worth);
    while let Some(&(_, best)) = droppable.last()
        && budget.admits(add(spent, best))
    {
        spent = add(spent, best);
        droppable.pop();
    }
    let mut is_dropped = vec![false; items.len()];
    droppable.iter().flat_map(|&(_, group)| group).for_each(|item| is_dropped[item.index] = true);
    items.retain(|item| !is_dropped[item.index]);
    Ok(items)
}

fn worth(group: &[Item], total: usize) -> i64 {
    let member_worth = |(position, item): (usize, &Item)| {
        let Metadata { priority, relevance, is_retrievable, .. } = item.metadata;
        let penalty = if is_retrievable { 10.0 } else { 0.0 };
        sortable(priority + relevance - penalty + (group[0].index + position) as f64 / total as f64)
    };
    group.iter().enumerate().map(member_worth).fold(i64::MIN, i64::max)
}

/// Holds a compressor's answer to the rules. Gives its items, but for calls and results that it has
/// left without their counterpart.
fn check_compressed<'a>(answer: &'a List, context: &List) -> Result<Vec<Item<'a>>> {
    let returned: Returned = answer.iter().map(|item| (&*item.info().id, item)).collect();
    if context.iter().filter(|item| returned.contains_key(&*item.id)).count() < returned.len() {
        return Err(invalid_output("Compressor introduced a new Context item"));
    }
    for group in Groups::by_call_id(context.iter()).iter() {
        check_whole(group, &returned, is_protected(group))?;
        if is_protected(group) {
            check_unchanged(group, &returned)?;
        }
    }
    let mut orphans = HashSet::default();
    for group in Groups::of(context.iter(), &Pairing::of(context)).iter() {
        match check_whole(group, &returned, false) {
            Err(split) if is_protected(group) => return Err(split),
            Err(_) => orphans.extend(group.iter().map(|item| &item.info().id)),
            Ok(()) => {}
        }
    }
    // One that it has rewritten as a plain message needs no counterpart.
    let is_orphan = |item: &Item| item.metadata.is_linked() && orphans.contains(&item.id);
    Ok(answer.iter().filter(|item| !is_orphan(item)).collect())
}
