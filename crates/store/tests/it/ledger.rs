//! The ledger and the cap.

use jiff::civil::date;
use remitrun_store::*;
use serde_json::json;
use tokio::task::JoinSet;

use crate::place::{Place, eventually};
use crate::samples::*;

on_both!(
    the_cap_does_not_fail_open,
    a_reservation_is_settled_once,
    a_settlement_that_nobody_waits_for_is_written,
    a_request_waits_only_for_reservations_that_can_come_back,
    an_actor_waits_only_for_their_own_reservations,
    reservations_that_share_a_transaction_stay_apart,
    charges_that_format_3_kept_apart_join_the_ledger,
    a_cap_covers_its_own_period,
    scripted_charges_are_never_live_spend,
    costs_are_grouped_and_exact,
    the_sums_of_a_day_agree_with_its_charges,
);

fn cap(amount: &str, per: Period) -> Cap {
    Cap::new(usd(amount), per)
}

fn used(amount: &str) -> Settlement {
    let tokens = with!(Tokens::default(), input = 1, output = 2, cache_read = 3, cache_write = 4);
    Settlement::Used { tokens, usd: Some(usd(amount)) }
}

async fn spent(store: &Store) -> String {
    store.spent(Period::Total, date(2026, 1, 1)).await.unwrap().to_string()
}

/// Neither a model with no price nor requests that all check at once get past it.
async fn the_cap_does_not_fail_open(place: &Place) {
    let stores = [place.open().await, place.open().await, place.open().await];
    let unpriced = with!(charge("0"), usd = None);
    let refusal = stores[0].reserve(&unpriced, Some(&cap("1", Period::Month))).await.unwrap_err();
    assert_eq!(refusal, Error::Unpriced("local/small".into()));

    let mut requests = JoinSet::new();
    for request in 0..90 {
        let store = stores[request % 3].clone();
        requests.spawn(async move {
            store.reserve(&charge("0.1"), Some(&cap("3", Period::Month))).await.unwrap()
        });
    }
    assert_eq!(requests.join_all().await.into_iter().flatten().count(), 30);
    assert_eq!(spent(&stores[0]).await, "3");
}

async fn reservations_that_share_a_transaction_stay_apart(place: &Place) {
    let (store, cap) = (place.open().await, cap("10", Period::Month));
    let reserve = async |amount, day| {
        let worst = with!(charge(amount), day = date(2026, 3, day));
        store.reserve(&worst, Some(&cap)).await.unwrap()
    };
    // What the batch itself reserves on another day of the month counts too.
    let (six, five, three) =
        tokio::join!(biased; reserve("6", 1), reserve("5", 2), reserve("3", 2));
    let (six, three) = (six.unwrap(), three.unwrap());
    assert!(five.is_none());

    let settle = async |reservation, how| store.settle(reservation, how).await.unwrap();
    let (.., nine) = tokio::join!(
        biased;
        settle(&six, used("1")),
        settle(&six, used("1")),
        settle(&three, Settlement::Released),
        reserve("9", 3),
    );
    assert!(nine.is_some());
    assert_eq!(spent(&store).await, "10");
}

async fn a_reservation_is_settled_once(place: &Place) {
    let store = place.open().await;
    let reserve =
        async || store.reserve(&charge("1"), Some(&cap("10", Period::Day))).await.unwrap().unwrap();
    let released = reserve().await;
    store.settle(&released, Settlement::Released).await.unwrap();
    let (actual, unknown, _forgotten) = (reserve().await, reserve().await, reserve().await);
    store.settle(&released, Settlement::Released).await.unwrap();
    assert_eq!(spent(&store).await, "3");

    store.settle(&actual, used("0.000000000000000000000001")).await.unwrap();
    store.settle(&unknown, Settlement::Unknown).await.unwrap();
    for reservation in [released, actual, unknown] {
        store.settle(&reservation, used("5")).await.unwrap();
    }
    assert_eq!(spent(&store).await, "2.000000000000000000000001");
    let expected = json!([{
        "group": [], "scripted": false, "calls": 3,
        "tokens": { "input": 1, "output": 2, "cache_read": 3, "cache_write": 4 },
        "usd": "2.000000000000000000000001", "estimated_usd": "2", "unpriced": 0,
    }]);
    assert_eq!(json!(store.costs(&[], &CostFilter::default()).await.unwrap()), expected);
}

async fn charges_that_format_3_kept_apart_join_the_ledger(place: &Place) {
    // The tables of format 3, which are made here by the released migrations themselves.
    let mut script = [
        include_str!("../../src/migrations/0001.sql"),
        include_str!("../../src/migrations/0002.sql"),
        include_str!("../../src/migrations/0003.sql"),
        "insert into migrations values (1), (2), (3);
        insert into spend values (0, '2026-03-31', '0.1');",
    ]
    .concat();
    let tiny = "0.200000000000000000000001";
    let rows = [(0, "exact", tiny), (0, "estimate", "1"), (0, "sent", "2"), (1, "exact", "4")];
    for (id, (scripted, status, usd)) in rows.into_iter().enumerate() {
        script += &format!(
            "insert into open_charges values
            ({id}, 'r', 0, '2026-03-31', null, 'a', 'm', {scripted}, '{status}', '{usd}', 0, 0, 0, 0);"
        );
    }
    place.create(&script).await;

    let (store, _) = tokio::join!(place.open(), place.open());
    assert_eq!(spent(&store).await, "3.300000000000000000000001");
    let costs = store.costs(&[], &CostFilter::default()).await.unwrap();
    let sums = costs
        .iter()
        .map(|cost| json!(cost))
        .map(|cost| json!([cost["scripted"], cost["calls"], cost["usd"], cost["estimated_usd"]]));
    assert_eq!(
        sums.collect::<Vec<_>>(),
        [json!([false, 3, "3.200000000000000000000001", "3"]), json!([true, 1, "4", "0"])]
    );
}

async fn a_cap_covers_its_own_period(place: &Place) {
    let store = place.open().await;
    let earlier = [(date(2026, 2, 28), "4"), (date(2026, 3, 1), "2"), (date(2026, 3, 31), "1")];
    for (day, amount) in earlier {
        spend(&store, with!(charge(amount), day = day)).await;
    }
    for (period, room) in [(Period::Day, "9"), (Period::Month, "7"), (Period::Total, "3")] {
        let reserve = async |amount: &str| {
            store.reserve(&charge(amount), Some(&cap("10", period))).await.unwrap()
        };
        assert!(reserve(&format!("{room}.0000000001")).await.is_none(), "{period:?}");
        store.settle(&reserve(room).await.unwrap(), Settlement::Released).await.unwrap();
    }
}

async fn scripted_charges_are_never_live_spend(place: &Place) {
    let store = place.open().await;
    let (scripted, cap) = (with!(charge("1"), scripted = true), cap("1", Period::Total));
    for _ in 0..2 {
        spend(&store, scripted.clone()).await;
    }
    let reservation = store.reserve(&scripted, Some(&cap)).await.unwrap().unwrap();
    store.settle(&reservation, used("0.5")).await.unwrap();
    assert!(store.reserve(&scripted, Some(&cap)).await.unwrap().is_none());
    assert_eq!(spent(&store).await, "0");
    assert!(store.reserve(&charge("1"), Some(&cap)).await.unwrap().is_some());

    let costs = store.costs(&[], &CostFilter::default()).await.unwrap();
    let costs: Vec<_> = costs.into_iter().map(|cost| (cost.scripted, cost.usd)).collect();
    assert_eq!(costs, [(false, usd("1")), (true, usd("2.5"))]);
}

async fn costs_are_grouped_and_exact(place: &Place) {
    let store = place.open().await;
    let april = date(2026, 4, 1);
    let charges = [
        charge("0.1"),
        with!(charge("0.2"), tenant = Some("acme".into()), model = "other/big".into()),
        with!(charge("0.4"), assistant = "sales".into(), day = april, run = "s".into()),
        with!(charge("0"), usd = None),
    ];
    for charge in charges {
        spend(&store, charge).await;
    }
    let costs = async |by: &[Group], filter: CostFilter| {
        let costs = store.costs(by, &filter).await.unwrap();
        json!(
            costs
                .iter()
                .map(|cost| (&cost.group, cost.usd.to_string(), cost.unpriced))
                .collect::<Vec<_>>()
        )
    };
    let all = CostFilter::default;
    assert_eq!(
        costs(&[Group::Assistant], all()).await,
        json!([[["sales"], "0.4", 0], [["support"], "0.3", 1]])
    );
    assert_eq!(
        costs(&[Group::Tenant], all()).await,
        json!([[[null], "0.5", 1], [["acme"], "0.2", 0]])
    );
    assert_eq!(
        costs(&[Group::Day, Group::Model], with!(all(), until = april.yesterday().ok())).await,
        json!([[["2026-03-31", "local/small"], "0.1", 1], [["2026-03-31", "other/big"], "0.2", 0]])
    );
    for (filter, sum) in [
        (with!(all(), since = Some(april)), "0.4"),
        (with!(all(), assistant = Some("sales".into())), "0.4"),
        (with!(all(), run = Some("s".into())), "0.4"),
        (with!(all(), tenant = Some("acme".into())), "0.2"),
    ] {
        assert_eq!(costs(&[], filter).await, json!([[[], sum, 0]]));
    }
}

async fn the_sums_of_a_day_agree_with_its_charges(place: &Place) {
    let store = place.open().await;
    spend(&store, charge("0.1")).await;
    // As a store was before it kept sums.
    place.sql("update charges set status = 'settled'").await;
    place.sql("delete from charge_sums").await;
    for _ in 0..2 {
        spend(&store, charge("0.02")).await;
        store.reserve(&charge("0.003"), None).await.unwrap();
    }
    let reservation = store.reserve(&charge("9"), None).await.unwrap().unwrap();
    for _ in 0..2 {
        store.settle(&reservation, used("0.0005")).await.unwrap();
    }
    let summed = store.costs(&[], &CostFilter::default()).await.unwrap();
    let of_the_run = with!(CostFilter::default(), run = Some(charge("0").run));
    assert_eq!(summed, store.costs(&[], &of_the_run).await.unwrap());
    let cost = &summed[0];
    assert_eq!((cost.calls, &cost.usd, &cost.estimated_usd), (6, &usd("0.1465"), &usd("0.006")));
}

async fn a_request_waits_only_for_reservations_that_can_come_back(place: &Place) {
    let (store, other, cap) = (place.open().await, place.open().await, cap("1", Period::Total));
    let reserve = async |store: &Store, amount: &str, seconds: f64| {
        let deadline = jiff::Timestamp::now() + std::time::Duration::from_secs_f64(seconds);
        let worst = with!(charge(amount), deadline = Some(deadline));
        store.reserve_or_wait(&worst, Some(&cap)).await.unwrap()
    };
    let first = reserve(&other, "0.9", 600.0).await.unwrap();
    assert!(reserve(&store, "0.5", 0.1).await.is_none(), "its time ran out");
    let (second, ()) = tokio::join!(reserve(&store, "0.5", 600.0), async {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        other.settle(&first, used("0.1")).await.unwrap();
    });
    store.settle(&second.unwrap(), Settlement::Unknown).await.unwrap();

    // Neither an unknown usage nor the reservation of a worker that is gone comes back.
    reserve(&other, "0.3", 600.0).await.unwrap();
    drop(other);
    let refused =
        tokio::time::timeout(std::time::Duration::from_secs(60), reserve(&store, "0.2", 600.0));
    assert!(refused.await.unwrap().is_none());
}

async fn an_actor_waits_only_for_their_own_reservations(place: &Place) {
    let store = place.open().await;
    let reserve = async |actor: &str, amount: &str| {
        let deadline = jiff::Timestamp::now() + std::time::Duration::from_secs(600);
        let caps =
            vec![(Payer::Actor, cap("1", Period::Day)), (Payer::Actor, cap("9", Period::Month))];
        let worst = with!(
            charge(amount),
            actor = Some(actor.into()),
            payer_caps = caps,
            deadline = Some(deadline)
        );
        let reserved = store.reserve_or_wait(&worst, None);
        tokio::time::timeout(std::time::Duration::from_secs(60), reserved).await.unwrap().unwrap()
    };
    let first = reserve("ann", "0.9").await.unwrap();
    let (second, ()) = tokio::join!(reserve("ann", "0.5"), async {
        reserve("bob", "1").await.unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        store.settle(&first, used("0.5")).await.unwrap();
    });
    store.settle(&second.unwrap(), Settlement::Released).await.unwrap();
    assert!(reserve("ann", "0.6").await.is_none());
    assert!(reserve("ann", "0.5").await.is_some());
}

async fn a_settlement_that_nobody_waits_for_is_written(place: &Place) {
    let (store, cap) = (place.open().await, cap("1.5", Period::Total));
    let first = store.reserve(&charge("1"), Some(&cap)).await.unwrap().unwrap();
    drop(store.settle_soon(&first, used("0.25")));
    // Only the settlement, which comes first in the same batch, leaves room for this.
    let second = store.reserve(&charge("1"), Some(&cap)).await.unwrap().unwrap();
    drop(store.settle_soon(&second, used("0.5")));
    eventually(async || (spent(&store).await == "0.75").then_some(())).await;
}
