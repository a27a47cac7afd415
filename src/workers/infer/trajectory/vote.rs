//! `self-consistency`: independent attempts, of which the most frequent answer wins.

use std::cmp::Reverse;

use icu_normalizer::ComposingNormalizerBorrowed;
use indexmap::IndexMap;

use super::state::{Trace, Trajectory};
use crate::error::Result;
use crate::value::{Object, Text, Value, json};
use crate::workers::infer::check::{REPLY, infer_error};
use crate::workers::infer::input::message;
use crate::workers::infer::structured;

const INSTRUCTION: &str = r#"Solve the task on your own. Reply with one JSON object and nothing else, in this shape:
{"solutionSummary":"<how you solved it, briefly>","answer":"<only the final answer, in the format that the task asks for>"}
Both values must be strings, even if the answer is a number."#;

pub async fn run(trajectory: &Trajectory, attempts: usize, is_parallel: bool) -> Result<Value> {
    let messages = Value::from(trajectory.instruct(&trajectory.base, INSTRUCTION)?);
    let prompt = |attempt| {
        let summary = format!("Attempt {attempt} of {attempts}").into();
        (messages.clone(), Trace { parents: Value::Undefined, summary })
    };
    let read =
        |reply, step| Ok((REPLY.text(&structured::parse(&reply)?.get("answer")?, "answer")?, step));
    let prompts = (1..=attempts).map(prompt).collect();
    let (answers, steps): (Vec<_>, Vec<_>) =
        trajectory.branches(prompts, is_parallel, read).await?.into_iter().unzip();
    // Each distinct answer's first spelling, and its votes.
    let mut tally = IndexMap::<Text, (Text, usize)>::new();
    for answer in answers {
        tally.entry(vote_key(&answer)?).or_insert((answer, 0)).1 += 1;
    }
    tally.sort_by_key(|_, (_, votes)| Reverse(*votes));
    let (answer, votes) = &tally[0];
    if tally.get_index(1).is_some_and(|(_, (_, next))| next == votes) {
        let problem = "Independent samples tied; no unique most frequent answer";
        return Err(infer_error("NO_CONSENSUS", problem));
    }
    let result = trajectory.call.host.adopt(message("assistant", answer))?;
    let summary = format!("Chosen by {votes} of {attempts} votes");
    trajectory.note("decision", &result, Trace::new(&steps, summary))?;
    Ok(result)
}

/// The same for answers that differ only in spacing, Unicode form or the order of JSON keys.
fn vote_key(answer: &Text) -> Result<Text> {
    if let Ok(value) = json::parse(answer) {
        return Ok(json::stringify(&with_sorted_keys(&value))?.unwrap_or_default());
    }
    let normal = ComposingNormalizerBorrowed::new_nfkc().normalize(answer);
    let words: Vec<_> = normal.split(Text::is_space).filter(|word| !word.is_empty()).collect();
    Ok(words.join(" ").into())
}

fn with_sorted_keys(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(with_sorted_keys).collect(),
        Value::Object(object) => {
            let sorted = |(key, field): &(Text, Value)| (key.clone(), with_sorted_keys(field));
            Object::from_distinct(json::sorted_entries(object).into_iter().map(sorted).collect())
                .into()
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::vote_key;

    #[test]
    fn answers_share_a_key_only_if_they_say_the_same() {
        for (left, right, is_same) in [
            (r#"{"b":[{"y":1,"x":2}],"a":1.0}"#, r#" {"a":1,"b":[{"x":2,"y":1}]}"#, true),
            ("[1,2]", "[2,1]", false),
            ("\u{FF14}\u{FF12}", "42.0", true),
            (" new \n\u{A0}york ", "new york", true),
            ("Paris", "paris", false),
            (r#""a""#, "a", false),
        ] {
            assert_eq!(
                vote_key(&left.into()) == vote_key(&right.into()),
                is_same,
                "{left} {right}"
            );
        }
    }
}
