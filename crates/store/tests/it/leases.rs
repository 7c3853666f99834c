//! One worker at a time.

use remitrun_store::*;
use tokio::task::JoinSet;

use crate::place::{Place, eventually};
use crate::samples::*;

on_both!(
    a_held_run_and_its_conversation_are_busy,
    each_way_of_releasing_frees_the_run,
    racing_workers_lose_no_update,
    a_run_stays_with_its_scope_and_conversation,
    a_replaced_holder_is_fenced,
    a_commit_that_fails_spoils_no_other_of_its_batch,
);

async fn a_held_run_and_its_conversation_are_busy(place: &Place) {
    let (one, two) = (place.open().await, place.open().await);
    let _held = (lease(&one, "alone", None).await, lease(&one, "first", Some("chat")).await);
    for store in [&one, &two] {
        assert!(is_busy(store, "alone", None).await);
        assert!(is_busy(store, "second", Some("chat")).await);
    }
    assert!(!is_busy(&two, "third", Some("alone")).await);
    assert!(two.lease(&scope("bob"), "fourth", Some("chat")).await.unwrap().is_some());
}

async fn each_way_of_releasing_frees_the_run(place: &Place) {
    let (one, two) = (place.open().await, place.open().await);
    lease(&one, "released", None).await.release().await;
    assert!(!is_busy(&two, "released", None).await);

    let held = lease(&one, "committed", None).await;
    one.commit(&held, with!(finished("done"), release = true)).await.unwrap();
    assert_eq!(one.commit(&held, running("again")).await, Err(Error::LeaseLost));
    assert!(!is_busy(&two, "committed", None).await);

    drop(lease(&one, "dropped", None).await);
    drop(lease(&one, "dropped", None).await);
    eventually(async || two.lease(&scope("ada"), "dropped", None).await.unwrap()).await;
}

async fn racing_workers_lose_no_update(place: &Place) {
    let stores = [place.open().await, place.open().await];
    let mut workers = JoinSet::new();
    for worker in 0..8 {
        let store = stores[worker % 2].clone();
        workers.spawn(async move {
            for turn in 0..5 {
                let held = loop {
                    let run = format!("{worker}.{turn}");
                    match store.lease(&scope("ada"), &run, Some("chat")).await.unwrap() {
                        Some(held) => break held,
                        None => tokio::time::sleep(std::time::Duration::from_millis(2)).await,
                    }
                };
                let before = store.conversation(&scope("ada"), "chat").await.unwrap().state;
                let after = before.unwrap_or_default() + "x";
                let commit =
                    with!(finished(""), conversation = Some(&after), release = turn % 2 == 0);
                store.commit(&held, commit).await.unwrap();
            }
        });
    }
    workers.join_all().await;
    let conversation = stores[0].conversation(&scope("ada"), "chat").await.unwrap();
    assert_eq!(conversation.state, Some("x".repeat(40)));
}

async fn a_run_stays_with_its_scope_and_conversation(place: &Place) {
    let store = place.open().await;
    store.commit(&lease(&store, "r", None).await, running("ada's")).await.unwrap();
    for (actor, conversation) in [("bob", None), ("ada", Some("chat"))] {
        let held = store.lease(&scope(actor), "r", conversation).await.unwrap().unwrap();
        assert_eq!(store.commit(&held, running("other")).await, Err(Error::ForeignRun("r".into())));
    }
    assert_eq!(store.run("r").await.unwrap().unwrap().state.unwrap(), "ada's");
}

async fn a_replaced_holder_is_fenced(place: &Place) {
    let (one, two) = (place.open().await, place.open().await);
    let old = lease(&one, "r", None).await;
    place.sql("delete from leases").await;
    let new = lease(&two, "r", None).await;
    assert_eq!(one.commit(&old, writing("w")).await, Err(Error::LeaseLost));
    old.release().await;
    two.commit(&new, running("new")).await.unwrap();
    assert_eq!(writes(&two).await, []);
}

async fn a_commit_that_fails_spoils_no_other_of_its_batch(place: &Place) {
    let (store, mut held) = (place.open().await, Vec::new());
    for run in 0..9 {
        held.push(lease(&store, &format!("r{run}"), None).await);
    }
    store.commit(&held[2], with!(running("first"), release = true)).await.unwrap();
    let commits = held.iter().enumerate().map(|(run, held)| {
        store
            .commit(held, with!(running("second"), use_confirmation = (run == 7).then_some("none")))
    });
    for (run, ended) in futures_util::future::join_all(commits).await.into_iter().enumerate() {
        let state = store.run(&format!("r{run}")).await.unwrap().and_then(|saved| saved.state);
        let expected = match run {
            2 => (Err(Error::LeaseLost), Some("first")),
            7 => (Err(Error::ConfirmationGone), None),
            _ => (Ok(()), Some("second")),
        };
        assert_eq!((ended, state.as_deref()), expected, "{run}");
    }
}
