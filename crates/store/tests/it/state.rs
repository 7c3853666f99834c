//! Working state: runs, conversations, confirmations, keys, the journal and their erasure.

use remitrun_store::*;
use tokio::task::JoinSet;

use crate::place::Place;
use crate::samples::*;

on_both!(
    a_commit_is_saved_whole_or_not_at_all,
    a_confirmation_works_once_for_its_run,
    a_new_message_can_end_the_paused_run,
    a_key_names_one_run_within_its_scope,
    an_unknown_write_is_resolved_once,
    what_is_past_its_time_reads_as_gone,
    erasure_spares_the_log_the_keys_and_what_is_held,
    any_text_is_kept_as_it_is,
    a_deployed_version_keeps_its_content,
);

async fn a_commit_is_saved_whole_or_not_at_all(place: &Place) {
    let store = place.open().await;
    let held = lease(&store, "r", Some("chat")).await;
    store.commit(&held, with!(writing("w"), conversation = Some("first"))).await.unwrap();
    assert_eq!(writes(&store).await, [WriteStatus::Sent]);

    let log = entry("r");
    let end = with!(
        finished("result"),
        conversation = Some("second"),
        settle = Some(("w", WriteStatus::Done)),
        log = Some(&log)
    );
    let again = store.commit(&held, with!(end, journal = writing("w").journal)).await;
    assert_eq!(again, Err(Error::AlreadyJournalled("w".into())));
    let conversation = store.conversation(&scope("ada"), "chat").await.unwrap();
    assert_eq!(conversation.state.unwrap(), "first");
    assert_eq!(conversation.open.unwrap().state.unwrap(), "sending");
    assert_eq!(writes(&store).await, [WriteStatus::Sent]);

    store.commit(&held, end).await.unwrap();
    let other = place.open().await;
    let run = other.run("r").await.unwrap().unwrap();
    assert_eq!(
        (run.status, run.state, run.result),
        (RunStatus::Finished, None, Some("result".into()))
    );
    assert_eq!(
        (run.scope, run.conversation, run.expires),
        (scope("ada"), Some("chat".into()), end.expires)
    );
    let conversation = other.conversation(&scope("ada"), "chat").await.unwrap();
    assert_eq!((conversation.state, conversation.open), (Some("second".into()), None));
    assert_eq!(other.conversation(&scope("bob"), "chat").await.unwrap(), Conversation::default());
    assert_eq!(writes(&other).await, [WriteStatus::Done]);
    assert_eq!(other.log_entry("r").await.unwrap(), Some(log));
}

async fn a_confirmation_works_once_for_its_run(place: &Place) {
    let store = place.open().await;
    let (held, other) = (lease(&store, "r", None).await, lease(&store, "other", None).await);
    store.commit(&held, pausing("stale")).await.unwrap();
    store.commit(&held, pausing("c")).await.unwrap();
    let pending = store.confirmation("c").await.unwrap().unwrap();
    assert_eq!(
        (&*pending.run, &pending.scope, &*pending.details),
        ("r", &scope("ada"), "PRIVATE details")
    );
    assert_eq!(store.pending(10).await.unwrap(), [pending]);

    let using = |id, key| with!(writing(key), use_confirmation = Some(id));
    assert_eq!(store.commit(&other, using("c", "w1")).await, Err(Error::ConfirmationGone));
    assert_eq!(store.commit(&held, using("stale", "w2")).await, Err(Error::ConfirmationGone));
    store.commit(&held, using("c", "w3")).await.unwrap();
    assert_eq!(store.commit(&held, using("c", "w4")).await, Err(Error::ConfirmationGone));
    assert_eq!(store.confirmation("c").await.unwrap(), None);
    assert_eq!(writes(&store).await.len(), 1);
}

async fn a_new_message_can_end_the_paused_run(place: &Place) {
    let store = place.open().await;
    store.commit(&lease(&store, "first", Some("chat")).await, pausing("c")).await.unwrap();
    assert_eq!(store.abandoned(10).await.unwrap(), []);

    let held = lease(&store, "second", Some("chat")).await;
    let open = store.conversation(&scope("ada"), "chat").await.unwrap().open.unwrap();
    store.commit(&held.for_run(&open.id), finished("declined")).await.unwrap();
    assert_eq!(store.run("first").await.unwrap().unwrap().result.unwrap(), "declined");
    assert_eq!(store.confirmation("c").await.unwrap(), None);
    assert!(is_busy(&store, "third", Some("chat")).await);
}

async fn a_key_names_one_run_within_its_scope(place: &Place) {
    let stores = [place.open().await, place.open().await];
    let mut requests = JoinSet::new();
    for run in 0..12 {
        let store = stores[run % 2].clone();
        requests.spawn(async move {
            (run, store.claim_key(&scope("ada"), "k", &run.to_string(), "a").await.unwrap())
        });
    }
    let (new, repeats): (Vec<_>, Vec<_>) =
        requests.join_all().await.into_iter().partition(|(_, claim)| *claim == KeyClaim::New);
    assert_eq!(new.len(), 1);
    let earlier = KeyClaim::Earlier { run: new[0].0.to_string() };
    assert!(repeats.iter().all(|(_, claim)| *claim == earlier));
    assert_eq!(stores[0].claim_key(&scope("ada"), "k", "x", "b").await.unwrap(), earlier);
    assert_eq!(stores[1].requests_of(&new[0].0.to_string()).await.unwrap(), ["a"]);

    for other in [
        scope("bob"),
        Scope { tenant: None, ..scope("ada") },
        Scope { tenant: Some(String::new()), ..scope("ada") },
        Scope { tenant: Some("acmea".into()), ..scope("da") },
        Scope { assistant: "sales".into(), ..scope("ada") },
    ] {
        assert_eq!(stores[0].claim_key(&other, "k", "x", "a").await.unwrap(), KeyClaim::New);
    }
}

async fn an_unknown_write_is_resolved_once(place: &Place) {
    let store = place.open().await;
    let found = Resolution::new(true, Some("ops".into()), Some("in the shop's log".into()));
    let unknown = with!(JournalFilter::default(), unknown = true);
    let held = lease(&store, "r", None).await;
    store.commit(&held, writing("w")).await.unwrap();
    assert_eq!(store.resolve("r", &found).await.unwrap(), [], "it is still being sent");
    assert_eq!(store.abandoned(10).await.unwrap(), []);

    drop(held);
    assert_eq!(store.abandoned(10).await.unwrap()[0].id, "r");
    let held = lease(&store, "r", None).await;
    assert_eq!(store.journal(&unknown).await.unwrap()[0].key, "w");
    assert_eq!(store.resolve("r", &found).await.unwrap().len(), 1);
    assert_eq!(store.resolve("r", &Resolution::default()).await.unwrap(), []);
    store
        .commit(&held, with!(finished(""), settle = Some(("w", WriteStatus::Unknown))))
        .await
        .unwrap();

    assert_eq!(store.journal(&unknown).await.unwrap(), []);
    let write = store.journal(&JournalFilter::default()).await.unwrap().remove(0);
    let resolved = write.resolved.unwrap();
    assert_eq!(
        (write.status, resolved.by, resolved.note),
        (WriteStatus::Done, found.by, found.note)
    );
}

async fn what_is_past_its_time_reads_as_gone(place: &Place) {
    let store = place.open().await;
    store.claim_key(&scope("ada"), "k", "r", "a").await.unwrap();
    let held = lease(&store, "r", Some("chat")).await;
    let late = with!(pausing("c"), conversation = Some("words"), expires = in_hours(-1));
    store.commit(&held, with!(late, journal = writing("w").journal)).await.unwrap();

    let run = store.run("r").await.unwrap().unwrap();
    assert_eq!((run.status, run.state), (RunStatus::Expired, None));
    assert_eq!(store.confirmation("c").await.unwrap(), None);
    assert_eq!(store.journal(&JournalFilter::default()).await.unwrap()[0].arguments, None);
    let expired = KeyClaim::Expired { run: "r".into() };
    assert_eq!(store.claim_key(&scope("ada"), "k", "x", "a").await.unwrap(), expired);
    let using = with!(running(""), use_confirmation = Some("c"));
    assert_eq!(store.commit(&held, using).await, Err(Error::ConfirmationGone));
    store.commit(&held.for_run("next"), finished("")).await.unwrap();
    assert_eq!(store.conversation(&scope("ada"), "chat").await.unwrap(), Conversation::default());
}

async fn erasure_spares_the_log_the_keys_and_what_is_held(place: &Place) {
    let store = place.open().await;
    store.claim_key(&scope("ada"), "k", "keyed", "a").await.unwrap();
    let (held, log) = (lease(&store, "keyed", Some("chat")).await, entry("keyed"));
    store.commit(&held, writing("w")).await.unwrap();
    let end =
        with!(finished("result"), conversation = Some("words"), log = Some(&log), release = true);
    store.commit(&held, end).await.unwrap();
    store.commit(&lease(&store, "paused", None).await, pausing("c")).await.unwrap();
    let later = with!(finished("later"), expires = in_hours(3));
    store.commit(&lease(&store, "later", None).await, later).await.unwrap();
    let busy = lease(&store, "busy", None).await;
    store.commit(&busy, running("state")).await.unwrap();

    assert_eq!(store.erase_expired(in_hours(0)).await.unwrap(), 0);
    assert_eq!(store.erase_expired(in_hours(2)).await.unwrap(), 5);
    assert_eq!(store.erase_expired(in_hours(2)).await.unwrap(), 0);

    let expired = KeyClaim::Expired { run: "keyed".into() };
    assert_eq!(store.claim_key(&scope("ada"), "k", "x", "a").await.unwrap(), expired);
    assert_eq!(store.conversation(&scope("ada"), "chat").await.unwrap(), Conversation::default());
    assert_eq!(
        (store.run("paused").await.unwrap(), store.pending(10).await.unwrap()),
        (None, vec![])
    );
    let write = store.journal(&JournalFilter::default()).await.unwrap().remove(0);
    assert_eq!((write.status, write.arguments), (WriteStatus::Unknown, None));
    assert_eq!(store.log_entry("keyed").await.unwrap(), Some(log));
    assert_eq!(store.run("later").await.unwrap().unwrap().result.unwrap(), "later");
    assert_eq!(store.run("busy").await.unwrap().unwrap().state.unwrap(), "state");
}

#[tokio::test]
async fn erased_words_are_in_no_file() {
    let place = Place::sqlite();
    let store = place.open().await;
    let has_words = || {
        let files = std::fs::read_dir(place.root.path().join(".remit")).unwrap();
        let mut contents = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains("PRIVATE"))
    };
    // More runs than one transaction erases, with states that grow past a page.
    for number in 0..210 {
        let (run, words) = (number.to_string(), "PRIVATE ".repeat(number * 3));
        let held = lease(&store, &run, Some(&run)).await;
        if number % 50 == 0 {
            store.claim_key(&scope("ada"), &run, &run, "a").await.unwrap();
            store.commit(&held, writing(&run)).await.unwrap();
        }
        let commit = with!(pausing(&run), state = Some(&words), conversation = Some(&words));
        store.commit(&held, commit).await.unwrap();
    }
    assert!(has_words());
    store.erase_expired(in_hours(2)).await.unwrap();
    assert!(!has_words());
}

async fn any_text_is_kept_as_it_is(place: &Place) {
    let store = place.open().await;
    let long: String = (0..500).map(|_| uuid::Uuid::new_v4().to_string()).collect();
    for (run, text) in
        ["'; drop table runs; -- ?1 $1", "a\0b", "\u{1}0\u{1}\0\u{1}1", "🦀", "", &long]
            .into_iter()
            .enumerate()
    {
        let (run, scope) = (run.to_string(), scope(text));
        assert_eq!(store.claim_key(&scope, text, &run, text).await.unwrap(), KeyClaim::New);
        let held = store.lease(&scope, &run, Some(text)).await.unwrap().unwrap();
        let log = with!(entry(&run), actor = Some(text.into()));
        store.commit(&held, with!(running(text), log = Some(&log))).await.unwrap();
        let saved = store.conversation(&scope, text).await.unwrap().open.unwrap();
        assert_eq!(
            (saved.scope, saved.conversation, saved.state),
            (scope, Some(text.into()), Some(text.into()))
        );
        assert_eq!(logged(&store, &with!(LogFilter::default(), actor = log.actor)).await, [run]);
    }
}

async fn a_deployed_version_keeps_its_content(place: &Place) {
    let store = place.open().await;
    let keep = async |version, digest, deployed| {
        store.keep_contract("support", version, digest, digest, deployed).await
    };
    let used = Err(Error::VersionUsed { assistant: "support".into(), version: 1 });
    keep(1, "a", true).await.unwrap();
    assert_eq!(keep(1, "b", true).await, used);
    assert_eq!(store.contract("b").await.unwrap(), None);

    // Trying it out in development neither lets it in nor locks the deployed one out.
    keep(1, "b", false).await.unwrap();
    assert_eq!(keep(1, "b", true).await, used);
    keep(1, "a", true).await.unwrap();
    keep(2, "c", true).await.unwrap();
    let kept = store.contract("c").await.unwrap().unwrap();
    assert_eq!((&*kept.assistant, kept.version, &*kept.content), ("support", 2, "c"));
}
