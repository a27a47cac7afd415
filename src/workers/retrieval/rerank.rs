//! Reranking: applying a reranker's order, and the built-in one, by cosine similarity.

use super::defaults::Pool;
use super::embedding::Embedder;
use super::errors::{invalid_input, invalid_output};
use super::output::{Output, is_score, searched};
use super::ports::{EmbeddingProvider, RerankProvider};
use super::{Context, request};
use crate::error::{Error, Result};
use crate::value::Value;

/// Searches for a pool of candidates, and keeps those that the reranker puts first.
pub async fn search(options: &Value, input: &Value, context: &Context) -> Result<Output> {
    let [provider, reranker, candidate_limit] =
        options.fields(["search", "reranker", "candidateLimit"])?;
    let pool = Pool::of(input, candidate_limit, "rerank", context)?;
    let request = input.spread(&object! { "limit" => pool.candidates })?;
    let mut output = searched(&provider, request, context).await?;
    let request = object! {
        "query" => input.get("query")?,
        "candidates" => &output.list,
        "limit" => pool.results,
    };
    output.list = reranked(&reranker, request, context).await?;
    Ok(output)
}

/// The candidates that the reranker chose, in its order, with its scores where it gave any.
pub async fn reranked(
    reranker: &impl RerankProvider,
    input: Value,
    context: &Context,
) -> Result<Value> {
    let [limit, candidates] = input.fields(["limit", "candidates"])?;
    let limit = request::limit(&limit)?;
    context.signal.check()?;
    let candidates = candidates.items()?.ok_or_else(not_candidates)?;
    if candidates.is_empty() {
        return Ok(array![]);
    }
    let reply = reranker.rank(input, context).await?;
    context.signal.check()?;
    let ranks = (reply.rows(["index", "score"], [])?)
        .filter(|ranks| ranks.len() == limit.min(candidates.len()))
        .ok_or_else(|| invalid_output("Reranker returned an invalid result count"))?;

    let mut unranked: Vec<_> = candidates.iter().map(Some).collect();
    let rescored = |(_, [index, score], []): (Value, [Value; 2], [bool; 0])| {
        let candidate = (index.as_integer().filter(|_| is_score(&score)))
            .and_then(|index| unranked.get_mut(usize::try_from(index).ok()?)?.take())
            .ok_or_else(|| {
                invalid_output("Reranker returned an invalid candidate index or score")
            })?;
        match score {
            Value::Undefined => Ok(candidate.clone()),
            _ => candidate.spread(&object! { "score" => score }),
        }
    };
    ranks.into_iter().map(rescored).collect()
}

/// Ranks by descending cosine between the query's vector and each candidate's; ties keep their order.
pub async fn rank_by_cosine(
    embedding: &impl EmbeddingProvider,
    input: &Value,
    context: &Context,
) -> Result<Value> {
    let [query, candidates, limit] = input.fields(["query", "candidates", "limit"])?;
    let limit = request::limit(&limit)?;
    let candidates = candidates.rows(["content"], [])?.ok_or_else(not_candidates)?;
    let contents: Vec<_> = candidates.into_iter().map(|(_, [content], [])| content).collect();

    let mut embedder = Embedder::new(embedding, Value::Undefined, Value::Undefined, context)?;
    let query =
        embedder.embed(&[query.get("content")?], "query", |_, it| unit(it)).await?.remove(0);
    let scores = embedder.embed(&contents, "document", |_, it| dot(&query, &unit(it))).await?;

    let mut ranks: Vec<_> = scores.into_iter().enumerate().collect();
    ranks.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    let ranks = ranks.into_iter().take(limit);
    Ok(ranks.map(|(index, score)| object! { "index" => index, "score" => score }).collect())
}

/// The vector at length 1, or as it is if it is zero. Dividing by the largest component first
/// keeps the squares from overflowing or vanishing.
fn unit(mut vector: Vec<f64>) -> Vec<f64> {
    let largest = vector.iter().fold(0.0, |largest, component| component.abs().max(largest));
    if largest > 0.0 {
        vector.iter_mut().for_each(|component| *component /= largest);
        let length = dot(&vector, &vector).sqrt();
        vector.iter_mut().for_each(|component| *component /= length);
    }
    vector
}

/// Starts from positive zero, unlike `sum`, so that no score is `-0` and all zeros tie.
fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).fold(0.0, |sum, (left, right)| sum + left * right)
}

fn not_candidates() -> Error {
    invalid_input("candidates must be an array")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::{dot, unit};

    fn cosine(left: &[f64], right: &[f64]) -> f64 {
        dot(&unit(left.to_vec()), &unit(right.to_vec()))
    }

    #[test]
    fn the_axes_and_the_zero_vector_score_exactly() {
        assert_eq!(cosine(&[f64::MAX, 0.0], &[5e-324, 0.0]), 1.0);
        assert_eq!(cosine(&[3.0, 0.0], &[-7.0, 0.0]), -1.0);
        assert_eq!(cosine(&[-1.0, -1.0], &[0.0, 0.0]).to_bits(), 0);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn a_cosine_is_the_textbook_one_at_any_scale(
            pairs in prop::collection::vec((0.001..1.0f64, -1.0..-0.001f64), 1..64),
            exponent in -300..308,
        ) {
            let (left, right): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            let textbook = dot(&left, &right) / (dot(&left, &left) * dot(&right, &right)).sqrt();
            let scaled: Vec<_> = left.iter().map(|it| it * 10f64.powi(exponent)).collect();
            prop_assert!((cosine(&scaled, &right) - textbook).abs() < 1e-12);
        }
    }
}
