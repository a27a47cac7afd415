//! Mutating JSON as a tree, since nearly every change to its bytes is only a syntax error.

use fastrand::Rng;

use crate::value::{Object, Text, Value, json};

const ODD_VALUES: &str = r#"[null, true, false, 0, -0, 1, -1, 2, 0.5, 4294967296, 9007199254740991,
    1e308, 1e999, "", " ", "\ud800", "__proto__", "length", [], {}]"#;

/// A target whose input is JSON text.
#[macro_export]
macro_rules! json_target {
    ($check:path) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
            $crate::mutator::parse(bytes).inspect($check);
        });
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max: usize, seed: u32| {
            $crate::mutator::mutate(buffer, size, max, seed)
        });
    };
}

pub fn parse(bytes: &[u8]) -> Option<Value> {
    json::parse(&Text::from_utf8(str::from_utf8(bytes).ok()?)).ok()
}

/// Changes the first `size` bytes of `buffer`, and gives their new number.
pub fn mutate(buffer: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let changed = parse(&buffer[..size]).filter(|_| rng.u8(..5) > 0).and_then(|root| {
        let donor = if rng.u8(..4) == 0 { json::parse(ODD_VALUES).ok()? } else { root.clone() };
        let graft = rng.choice(parts(&donor))?;
        let target = rng.usize(..parts(&root).len());
        json::stringify(&change(&root, &mut (target + 1), graft, &mut rng)).ok()?
    });
    match changed.as_ref().map(Text::to_utf8).filter(|text| text.len() <= max_size) {
        Some(text) => {
            buffer[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, max_size),
    }
}

/// A value and all within it, parents first.
fn parts(value: &Value) -> Vec<&Value> {
    let inner: Vec<_> = match value {
        Value::Array(items) => items.iter().flat_map(parts).collect(),
        Value::Object(object) => object.values().flat_map(parts).collect(),
        _ => Vec::new(),
    };
    [vec![value], inner].concat()
}

/// Removes the part at which `countdown` ends, adds `graft` to it, or puts `graft` in its place.
fn change(value: &Value, countdown: &mut usize, graft: &Value, rng: &mut Rng) -> Value {
    *countdown = countdown.wrapping_sub(1);
    if *countdown == 0 {
        return match (rng.u8(..3), value) {
            (0, _) => Value::Undefined,
            (1, Value::Array(items)) => items.iter().chain([graft]).collect(),
            (1, Value::Object(_)) => value.spread(graft).unwrap(),
            _ => graft.clone(),
        };
    }
    let mut inner = |part| change(part, countdown, graft, rng);
    match value {
        Value::Array(items) => items.iter().map(inner).filter(Value::is_defined).collect(),
        Value::Object(object) => {
            let fields = object.iter().map(|(key, field)| (key.clone(), inner(field)));
            Object::from_distinct(fields.collect()).into()
        }
        _ => value.clone(),
    }
}
