//! What every storage must do.

use std::cell::RefCell;

use super::memory::MemoryStorage;
use super::world::World;
use crate::error::Result;
use crate::runs::storage::*;

/// `open` gives another storage of the same place, as another process would have, and `close`
/// ends one as the death of that process would. The place must be empty.
pub async fn check<S: Storage>(open: impl Fn() -> S, close: impl AsyncFn(S)) -> Result<()> {
    let (first, second) = (open(), open());
    runs_are_found_as_they_were_written(&first, &second).await?;
    one_storage_holds_a_run(&first, &second).await?;
    a_fork_copies_a_prefix_and_outlives_its_source(&first).await?;
    anyone_cancels_a_run_and_its_holder_hears(&first, &second).await?;
    runs_are_listed_by_user_and_progress(&first).await?;
    runs_are_listed_and_deleted(&first, &second).await?;

    let key = create(&first, "orphan", Holding::Keep).await?;
    close(first).await;
    assert_eq!(second.claim("orphan").await?.unwrap().holder, Holder::Dead);
    assert_eq!(second.append(key, batch("done", 0..1), Holding::Release).await?, Appended::Done);
    close(second).await;
    Ok(())
}

/// Entry `n` is of the kind `even` or `odd`, and brings the piece `n`.
fn batch(status: &str, numbers: std::ops::Range<u64>) -> Batch {
    let entry = |number| {
        let kind = ["even", "odd"][number as usize % 2].into();
        StoredEntry { number, kind, body: format!("'第{number}'; --") }
    };
    let piece = |it: u64| Piece { name: name(it), text: format!("😀 {it}"), first_entry: it };
    Batch {
        head: Head { status: status.into(), updated_at: numbers.end as i64, header: "{}".into() },
        entry_count: numbers.end,
        entries: numbers.clone().map(entry).collect(),
        pieces: numbers.map(piece).collect(),
    }
}

/// With the highest bit set, which a signed column would lose.
fn name(number: u64) -> PieceName {
    PieceName::MAX - PieceName::from(number)
}

fn new_run(id: &str, then: Holding) -> NewRun {
    NewRun { id: id.into(), user: String::new(), source: None, batch: batch("new", 0..0), then }
}

async fn create(storage: &impl Storage, id: &str, then: Holding) -> Result<RunKey> {
    let Created::Run(key) = storage.create(new_run(id, then)).await? else { panic!("{id} exists") };
    Ok(key)
}

async fn numbers(
    storage: &impl Storage,
    run: RunKey,
    range: EntryRange,
) -> Result<Option<Vec<u64>>> {
    Ok(storage.entries(run, range).await?.map(|all| all.iter().map(|it| it.number).collect()))
}

const ALL: EntryRange = EntryRange { numbers: 0..1 << 40, kinds: &[], limit: 100 };

async fn clear(storage: &impl Storage) -> Result<()> {
    let all = storage.list(RunRange { limit: 100, ..RunRange::ALL }).await?;
    storage.delete(all).await.map(drop)
}

async fn runs_are_found_as_they_were_written(
    one: &impl Storage,
    other: &impl Storage,
) -> Result<()> {
    assert_eq!((one.find("r").await?, one.claim("r").await?), (None, None));
    let key = create(one, "r", Holding::Keep).await?;
    assert_eq!(other.create(new_run("r", Holding::Keep)).await?, Created::IdIsTaken);
    assert_eq!(one.append(key, batch("begun", 0..2), Holding::Keep).await?, Appended::Done);
    assert_eq!(one.append(key, batch("done", 2..6), Holding::Release).await?, Appended::Done);
    let Batch { head, entries, .. } = batch("done", 0..6);
    let holder = Holder::Nobody;
    let expected = StoredRun {
        key,
        id: "r".into(),
        holder,
        created_at: 0,
        cancelled_at: None,
        entry_count: 6,
        head,
    };
    assert_eq!((other.find("r").await?, other.find("R").await?), (Some(expected), None));
    assert_eq!(other.entries(key, ALL).await?, Some(entries));
    let odd = |numbers, limit| EntryRange { numbers, kinds: &["odd"], limit };
    assert_eq!(numbers(other, key, odd(1..5, 9)).await?, Some(vec![1, 3]));
    assert_eq!(numbers(other, key, odd(2..6, 1)).await?, Some(vec![3]));
    assert_eq!(other.pieces(vec![name(9), name(5)]).await?, [(name(5), "😀 5".into())]);
    clear(one).await?;
    assert_eq!(
        (other.entries(key, ALL).await?, other.pieces(vec![name(5)]).await?),
        (None, vec![])
    );
    assert!(create(one, "r", Holding::Release).await? > key);
    clear(one).await
}

async fn one_storage_holds_a_run(one: &impl Storage, other: &impl Storage) -> Result<()> {
    let key = create(one, "r", Holding::Release).await?;
    assert_eq!(one.append(key, batch("lost", 0..1), Holding::Keep).await?, Appended::NotHeld);
    assert_eq!(one.claim("r").await?.unwrap().holder, Holder::Nobody);
    for claimed in [one.claim("r").await?, other.claim("r").await?] {
        assert_eq!(claimed.unwrap().holder, Holder::Alive);
    }
    other.abandon(key).await?;
    assert_eq!(other.append(key, batch("lost", 0..1), Holding::Keep).await?, Appended::NotHeld);
    assert_eq!(one.append(key, batch("kept", 0..1), Holding::Keep).await?, Appended::Done);
    one.abandon(key).await?;
    assert_eq!(other.claim("r").await?.unwrap().holder, Holder::Dead);
    assert_eq!(one.append(key, batch("lost", 1..2), Holding::Keep).await?, Appended::NotHeld);
    assert_eq!(other.append(key, batch("done", 1..1), Holding::Release).await?, Appended::Done);
    assert_eq!(numbers(one, key, ALL).await?, Some(vec![0]));
    clear(one).await
}

async fn a_fork_copies_a_prefix_and_outlives_its_source(storage: &impl Storage) -> Result<()> {
    let key = create(storage, "source", Holding::Keep).await?;
    storage.append(key, batch("done", 0..5), Holding::Release).await?;
    let fork = |id| NewRun {
        source: Some((key, 2)),
        batch: batch("new", 2..3),
        ..new_run(id, Holding::Release)
    };
    let Created::Run(copy) = storage.create(fork("fork")).await? else { panic!("no fork") };
    storage.delete(Vec::from_iter(storage.find("source").await?)).await?;
    assert_eq!(numbers(storage, copy, ALL).await?, Some(vec![0, 1, 2]));
    assert_eq!(storage.pieces((0..5).map(name).collect()).await?.len(), 3);
    assert_eq!(storage.create(fork("late")).await?, Created::SourceIsGone);
    assert_eq!(storage.find("late").await?, None);
    clear(storage).await
}

async fn listed(storage: &impl Storage, user: Option<&str>, only: Only) -> Result<Vec<String>> {
    let range = RunRange { user: user.map(Into::into), only, limit: 9, ..RunRange::ALL };
    Ok(storage.list(range).await?.into_iter().map(|run| run.id).collect())
}

async fn anyone_cancels_a_run_and_its_holder_hears(
    one: &impl Storage,
    other: &impl Storage,
) -> Result<()> {
    let key = create(one, "r", Holding::Keep).await?;
    create(one, "spared", Holding::Release).await?;
    assert!(listed(one, None, Only::HeldAndCancelled).await?.is_empty());
    other.cancel(key, 7).await?;
    other.cancel(key, 8).await?;
    assert_eq!(listed(one, None, Only::HeldAndCancelled).await?, ["r"]);
    let appended = one.append(key, batch("done", 0..1), Holding::Release).await?;
    let run = other.find("r").await?.unwrap();
    assert_eq!(
        (appended, run.cancelled_at, run.entry_count),
        (Appended::DoneButCancelled, Some(7), 1)
    );
    assert_eq!(listed(one, None, Only::Cancelled).await?, ["r"]);
    assert!(listed(one, None, Only::HeldAndCancelled).await?.is_empty());
    let fork = NewRun {
        source: Some((key, 1)),
        batch: batch("new", 1..1),
        ..new_run("fork", Holding::Release)
    };
    one.create(fork).await?;
    assert_eq!(one.find("fork").await?.unwrap().cancelled_at, None);
    clear(one).await?;
    other.cancel(key, 9).await
}

async fn runs_are_listed_by_user_and_progress(storage: &impl Storage) -> Result<()> {
    for (id, user, status) in
        [("a", "ada", "interrupted"), ("b", "ada\0", "done"), ("c", "", "done")]
    {
        let run = NewRun {
            user: user.into(),
            batch: batch(status, 0..0),
            ..new_run(id, Holding::Release)
        };
        storage.create(run).await?;
    }
    for (user, id) in [("ada", "a"), ("ada\0", "b"), ("", "c")] {
        assert_eq!(listed(storage, Some(user), Only::All).await?, [id]);
    }
    let key = storage.claim("c").await?.unwrap().key;
    assert_eq!(listed(storage, None, Only::HeldOr("running")).await?, ["c"]);
    storage.abandon(key).await?;
    assert_eq!(listed(storage, None, Only::HeldOr("interrupted")).await?, ["c", "a"]);
    assert_eq!(listed(storage, Some("ada"), Only::HeldOr("interrupted")).await?, ["a"]);
    for id in ["a%", "a%\u{10ffff}z", "A%", "a%1", "a&"] {
        create(storage, id, Holding::Release).await?;
    }
    let found = storage.list(RunRange { prefix: Some("a%".into()), limit: 9, ..RunRange::ALL });
    let ids: Vec<_> = found.await?.into_iter().map(|run| run.id).collect();
    assert_eq!(ids, ["a%1", "a%\u{10ffff}z", "a%"]);
    clear(storage).await
}

async fn runs_are_listed_and_deleted(one: &impl Storage, other: &impl Storage) -> Result<()> {
    let changed = create(one, "changed", Holding::Release).await?;
    create(one, "idle", Holding::Release).await?;
    let held = create(other, "held", Holding::Keep).await?;
    let list = |before, only, limit| one.list(RunRange { before, only, limit, ..RunRange::ALL });
    let ids = |runs: Vec<StoredRun>| runs.into_iter().map(|run| run.id).collect::<Vec<_>>();
    let all = list(RunKey::MAX, Only::All, 9).await?;
    assert_eq!(ids(all.clone()), ["held", "idle", "changed"]);
    assert_eq!(ids(list(held, Only::All, 1).await?), ["idle"]);
    other.claim("changed").await?;
    other.append(changed, batch("done", 0..1), Holding::Release).await?;
    assert_eq!(ids(list(RunKey::MAX, Only::HeldOr("done"), 9).await?), ["held", "changed"]);
    assert_eq!(one.delete(all).await?, ["idle"]);
    Ok(())
}

#[test]
fn the_storage_in_memory_passes() {
    let (world, disk) = (World::new(0), RefCell::default());
    world.finish(check(|| MemoryStorage::open(&world, &disk), async |it| drop(it))).unwrap();
}
