//! A run that was cut off anywhere, and whose journal then says anything at all.

use std::cell::RefCell;
use std::rc::Rc;

use crate::agent::Plan;
use crate::agent::compile::compile;
use crate::agent::run::{AgentRun, RunOptions};
use crate::echo::{self, Echo};
use crate::error::Result;
use crate::memory::{Disk, Kept, MemoryStorage};
use crate::runs::values::text_of;
use crate::runs::{Advance, Store};
use crate::value::{Value, json};
use crate::world::World;

/// Far more than the run takes.
const MAX_TURNS: usize = 20_000;

thread_local! {
    static PLAN: Rc<Plan> = {
        let source = json::parse(include_str!("../seeds/definition/graphs.json")).unwrap();
        compile(&source).unwrap().into()
    };
}

/// `case` has the `turns` after which the process dies, fields for the `header` and for some of the
/// `entries`, and the `options` of what is then done with the run.
pub fn check(case: &Value) {
    let [turns, header, entries, options] =
        case.fields(["turns", "header", "entries", "options"]).unwrap();
    let (world, disk, id) = (&World::new(0), &RefCell::<Disk>::default(), &Value::from("r"));
    let advance = async |options: Value, is_new: bool| {
        let storage = MemoryStorage::open(world, disk);
        let store = &Store { storage: &storage, anchor: &Value::Undefined };
        let options = &RunOptions::read(options, Value::Undefined)?;
        let agent =
            AgentRun { plan: PLAN.with(Rc::clone), dispatch: &Echo, options, lends_to: None };
        let advance = Advance { store, agent, preflight: &|| Ok(()) };
        if is_new { advance.run(&echo::input()).await } else { advance.resume(id).await }
    };
    let turns = turns.as_positive().map_or(MAX_TURNS, |it| it as usize);
    world.run_for(turns, advance(object! { "id" => id }, true));
    for run in disk.borrow_mut().runs.values_mut() {
        let _left_as_it_is = damage(run, &header, &entries);
    }

    let storage = MemoryStorage::open(world, disk);
    let store = Store { storage: &storage, anchor: &Value::Undefined };
    let all = async {
        let _refusals_are_fine = [
            store.get(id).await,
            store.list(&options).await,
            store.calls(id, &options).await,
            store.events(id, &options).await,
            store.boundaries(id, &options).await,
            store.replay(id, None).await,
            store.fork(id, &options).await,
            advance(options.clone(), false).await,
            store.cancel(id).await,
            store.prune(&options).await,
        ];
    };
    world.run_for(MAX_TURNS, all).expect("all of it ends");
}

fn damage(run: &mut Kept, header: &Value, entries: &Value) -> Result<()> {
    let edited = |text: &str, fields: &Value| {
        json::parse_stored(text).unwrap_or_default().spread(fields).map(|it| text_of(&it))
    };
    run.head.header = edited(&run.head.header, header)?;
    for edit in entries.items()?.unwrap_or_default().iter() {
        let [number, kind, fields] = edit.fields(["number", "kind", "fields"])?;
        let number = number.as_integer().unwrap_or_default().unsigned_abs() as usize;
        if let Some(at) = number.checked_rem(run.entries.len()) {
            let entry = &mut run.entries[at];
            entry.body = edited(&entry.body, &fields)?;
            entry.kind = kind.as_text().map_or(entry.kind.clone(), |it| it.to_string());
        }
    }
    Ok(())
}
