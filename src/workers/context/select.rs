//! CONTEXT.SELECT: ranks the items, then fills the budgets with whole groups.

use foldhash::HashSet;

use super::budget::{Budget, Cost, requested};
use super::errors::{coded, invalid_input, invalid_output, unsatisfiable};
use super::execution::Execution;
use super::groups::{Groups, Returned, any_member, check_unchanged, check_whole, is_protected};
use super::host::ContextHost;
use super::list::{Item, List, hand_out};
use super::pairing::Pairing;
use super::policy::Policy;
use super::rank::{Purpose, rank_among};
use super::validate::{self, Path, optional};
use crate::error::Result;
use crate::value::Value;

pub async fn select(input: &Value, context: &List, execution: &Execution) -> Result<Value> {
    let Execution { host, policy, .. } = execution;
    let [named_purpose, query, limit, max_tokens, strategy] =
        input.fields(["purpose", "query", "limit", "maxTokens", "strategy"])?;
    let purpose = Purpose::of(&named_purpose)
        .ok_or_else(|| invalid_input("purpose must be infer or memory"))?;
    let query = host.read(&query)?;
    optional(&query, Path::Root("query"), validate::content)?;
    let (limit, max_tokens) = (requested(&limit, "limit")?, requested(&max_tokens, "maxTokens")?);
    let injected = Injected::named_by(&strategy, host)?;
    let budget = Budget::new(limit, max_tokens, execution)?;

    let pairing = Pairing::of(context);
    let in_protected_group =
        any_member(context, &Pairing::default(), |info| info.metadata.is_protected);
    let is_required = |item: &Item| purpose == Purpose::Infer && in_protected_group(item);
    let required: Vec<_> = context.iter().filter(is_required).collect();
    let answer;
    let ranking = if let Some(injected) = injected {
        answer = injected.rank(input, context, execution).await?;
        let mut ranking = check_ranking(&answer, context, &required, policy)?;
        if purpose == Purpose::Infer && !pairing.is_empty() {
            ranking.extend(missing_members(context, &pairing, required.iter().chain(&ranking)));
        }
        ranking
    } else {
        let is_withheld = (purpose == Purpose::Memory)
            .then(|| any_member(context, &pairing, |it| it.metadata.is_private));
        let competes =
            |item: &Item| !is_withheld.as_ref().map_or_else(|| is_required(item), |it| it(item));
        rank_among(context, purpose, &query, competes, budget.most_singles_tried())?
    };
    required.iter().try_for_each(|item| item.check_inline(policy))?;

    let candidates = Groups::by_call_id(required.into_iter().chain(ranking));
    let chosen = if pairing.is_empty() {
        fill(&candidates, purpose, &budget).await?
    } else {
        // Pairing decides what is chosen, and leaves the order alone.
        let mut ordered = candidates.into_items();
        let chosen = fill(&Groups::of(ordered.iter().copied(), &pairing), purpose, &budget).await?;
        let chosen: HashSet<_> = chosen.iter().map(|item| &item.id).collect();
        ordered.retain(|item| chosen.contains(&item.id));
        ordered
    };
    chosen.iter().try_for_each(|item| item.check_inline(policy))?;
    host.selection(named_purpose, hand_out(host, &chosen)?)
}

/// The rest of each group of which a strategy has ranked only the call, or only a result.
fn missing_members<'a, 'r>(
    context: &'a List,
    pairing: &Pairing,
    ranked: impl Iterator<Item = &'r Item<'r>>,
) -> Vec<Item<'a>> {
    let ranked: HashSet<_> = ranked.map(|item| &item.id).collect();
    let groups = Groups::of(context.iter(), pairing);
    let begun = groups.iter().filter(|group| group.iter().any(|item| ranked.contains(&item.id)));
    begun.flatten().filter(|item| !ranked.contains(&item.id)).copied().collect()
}

/// Takes the groups that must be there, and then each other group that still fits.
async fn fill<'a>(
    candidates: &Groups<'a>,
    purpose: Purpose,
    budget: &Budget<'_>,
) -> Result<Vec<Item<'a>>> {
    let is_mandatory = |group: &&[Item]| purpose == Purpose::Infer && is_protected(group);
    let (mut chosen, mut spent) = (Vec::new(), Cost::default());
    for group in candidates.iter().filter(is_mandatory) {
        spent = spent + budget.total(group).await?;
        if !budget.admits(spent) {
            return Err(unsatisfiable());
        }
        chosen.extend(group);
    }
    for group in candidates.iter().filter(|group| !is_mandatory(group)) {
        if spent.items == budget.items && !budget.has_estimator() {
            break;
        }
        let with_group = spent + budget.total(group).await?;
        if budget.admits(with_group) {
            spent = with_group;
            chosen.extend(group);
        }
    }
    Ok(chosen)
}

/// A strategy that one of the host's services implements.
struct Injected {
    kind: &'static str,
    service: &'static str,
}

impl Injected {
    /// Validates `strategy`; `None` means the built-in ranking.
    fn named_by(strategy: &Value, host: &ContextHost) -> Result<Option<Self>> {
        let path = Path::Root("strategy");
        if optional(strategy, path, validate::object)?.is_none() {
            return Ok(None);
        }
        let [kind, corpus, name, options] =
            strategy.fields(["kind", "corpus", "name", "options"])?;
        let injected = match kind.as_text().as_deref() {
            Some("default") => return Ok(None),
            Some("rag") => {
                optional(&corpus, path.field("corpus"), validate::reference)?;
                Self { kind: "rag", service: "ragStrategy" }
            }
            Some("provider") => {
                validate::nonempty(&name, path.field("name"))?;
                Self { kind: "provider", service: "selector" }
            }
            _ => return Err(invalid_input("strategy.kind is invalid")),
        };
        optional(&host.read(&options)?, path.field("options"), validate::json_object)?;
        Ok(Some(injected))
    }

    async fn rank(self, input: &Value, context: &List, execution: &Execution) -> Result<List> {
        let host = &execution.host;
        let service = execution.service(self.service)?.ok_or_else(|| {
            let problem = format!("{} Context selection is not configured", self.kind);
            coded("STRATEGY_UNAVAILABLE", problem)
        })?;
        let request = input.spread(&object! { "context" => context.to_context(host)? })?;
        let answer = execution.ask(&service, "select", request).await?;
        if !answer.is_array() {
            return Err(invalid_output("Selector must return an array"));
        }
        List::of_items(host, &answer, Path::Root("ranking"))
            .map_err(|_| invalid_output("Selector returned an invalid Context item"))
    }
}

/// Holds a service's ranking to the rules. Gives its first entry for each id that is not required.
fn check_ranking<'a>(
    answer: &'a List,
    context: &List,
    required: &[Item],
    policy: &Policy,
) -> Result<Vec<Item<'a>>> {
    let (mut returned, mut ranking) = (Returned::default(), Vec::new());
    for item in answer.iter() {
        if !returned.contains_key(&*item.id) {
            item.check_inline(policy)?;
            returned.insert(&item.info().id, item);
            ranking.push(item);
        }
    }
    let required: HashSet<_> = required.iter().map(|item| &item.id).collect();
    for group in Groups::by_call_id(context.iter()).iter() {
        if required.contains(&group[0].id) {
            check_unchanged(group, &returned)?;
        } else {
            check_whole(group, &returned, false)?;
        }
    }
    ranking.retain(|item| !required.contains(&item.id));
    Ok(ranking)
}
