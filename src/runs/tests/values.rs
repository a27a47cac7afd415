//! Packing values, and what that costs.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::memory::MemoryStorage;
use super::world::World;
use crate::runs::header::Status;
use crate::runs::staging::Staging;
use crate::runs::storage::{Holding, NewRun, Storage};
use crate::runs::values::{Packer, Unpacker, text_of};
use crate::value::{Object, Value, json};

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<i32>().prop_map(Value::from),
        "\\^{0,2}[0-9a-f]{0,32}".prop_map(Value::from),
        ("[\\x00\"^aé😀]{0,9}", 0..900usize).prop_map(|(text, count)| text.repeat(count).into()),
    ];
    leaf.prop_recursive(3, 300, 80, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..80).prop_map(Value::from),
            prop::collection::vec(("[0-9^a]{0,3}", inner), 0..40)
                .prop_map(|it| Object::from_iter(it).into()),
        ]
    })
}

/// Through the text that a storage holds.
fn round_trip(values: &[Value]) -> Vec<Value> {
    let (world, disk, mut staging) = (World::new(0), RefCell::default(), Staging::default());
    let storage = MemoryStorage::open(&world, &disk);
    let stored = |value| json::parse_stored(&text_of(&staging.pack(value))).unwrap();
    let mut packed: Vec<_> = values.iter().map(stored).collect();
    let batch = staging.take_batch(Status::Pending, 0);
    let run =
        NewRun { id: "r".into(), user: String::new(), source: None, batch, then: Holding::Release };
    world.finish(storage.create(run)).unwrap();
    world.finish(Unpacker::default().unpack(&storage, packed.iter_mut().collect())).unwrap();
    packed
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn unpacking_undoes_packing_with_the_order_of_keys(value in any_value()) {
        let values = [value.clone(), array!["^", &value, &value]];
        prop_assert_eq!(text_of(&round_trip(&values).into()), text_of(&values.to_vec().into()));
    }
}

#[test]
fn each_state_of_a_list_that_is_edited_comes_back() {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut list, mut states) = (Vec::<Value>::new(), Vec::new());
    for number in 0..400 {
        match random.u8(..8) {
            0 if !list.is_empty() => drop(list.remove(random.usize(..list.len()))),
            1 => list.insert(random.usize(..=list.len()), 0.into()),
            _ => {
                list.push(object! { "n" => number % 5, "text" => "x".repeat(random.usize(..400)) })
            }
        }
        states.push(Value::from(list.clone()));
    }
    assert!(round_trip(&states) == states);
}

fn new_bytes(packer: &mut Packer, value: &Value) -> usize {
    text_of(&packer.pack(value)).len()
        + packer.take_new().map(|(_, text)| text.len()).sum::<usize>()
}

#[test]
fn a_growing_list_costs_what_is_new_in_it() {
    let (mut packer, mut list) = (Packer::default(), Vec::new());
    let mut cost_of = |turns: std::ops::Range<u32>| -> usize {
        let mut add = |turn| {
            list.push(object! { "role" => "user", "content" => format!("{turn:0100}") });
            new_bytes(&mut packer, &list.clone().into())
        };
        turns.map(&mut add).sum()
    };
    let (early, _, late) = (cost_of(0..200), cost_of(200..1800), cost_of(1800..2000));
    assert!(late < 2 * early, "{early} bytes at first, and {late} in the end");
}

#[test]
fn text_inside_other_text_is_mostly_shared() {
    let mut random = fastrand::Rng::with_seed(7);
    let long: String = (0..100_000).map(|_| random.alphanumeric()).collect();
    let mut packer = Packer::default();
    let prompt = |number| format!("{}{long}", "Part ".repeat(number)).into();
    let stored: usize = (0..20).map(|number| new_bytes(&mut packer, &prompt(number))).sum();
    // Each opening changes the slices up to the first common cut, and the references to those.
    assert!(stored < long.len() + 20 * 8192, "{stored} bytes are stored");
}
