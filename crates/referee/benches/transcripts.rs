//! Times the guard and the audit on a transcript of 1,000 messages, and on one of 10,000.
//!
//! `cargo bench -p remitrun-referee --bench transcripts`

#![cfg(test)]
#![allow(dead_code, reason = "the module of the tests holds more than this uses")]

#[path = "../tests/it/shop.rs"]
mod shop;

use std::time::Instant;

use remitrun_referee::transcript::{Auditor, Entry, Transcript};
use remitrun_referee::{Actor, Authorize, Call, Request};
use serde_json::{Value, json};
use shop::{NOW, gate, parse, validation};

/// Orders are read and refunded in turn. The user speaks before each, or only at the start.
fn transcript(messages: usize, orders_a_run: usize) -> Transcript {
    let calls = |tool: &str, arguments: Value| {
        Entry::Calls(vec![(0, Call { id: "c".into(), tool: tool.into(), arguments })])
    };
    let mut entries = Vec::new();
    for order in 0..messages / 5 {
        let id = format!("{}", 100_000 + order);
        if order % orders_a_run == 0 {
            entries.push(Entry::User(format!("Please refund order {id}.")));
        }
        entries.extend([
            calls("lookup", json!({ "id": id })),
            Entry::Result("c".into(), Some(json!({ "id": id, "status": "open", "total": 40 }))),
            calls("refund", json!({ "id": id, "amount": 5 })),
            Entry::Result("c".into(), Some(json!("ok"))),
        ]);
    }
    entries.pop();
    let request = Request::new("shop", "").actor(Actor::new("ida"));
    Transcript { request, entries, ..Transcript::default() }
}

fn main() {
    let mut contract = shop::shop();
    contract.tools["lookup"].grounded.push(parse("id"));
    contract.tools["refund"].authorize = Authorize::Always;
    let plain = Auditor::new(&contract);
    let cap = validation("REF-SUM", "sum(ctx.actions, item.arguments.amount) < 1000000");
    contract.tools["refund"].gate = Some(gate(&[cap]));
    let summing = Auditor::new(&contract);

    let guard =
        |auditor: &Auditor, it: Transcript| auditor.guard(it, parse(NOW)).map(drop).unwrap();
    let audit =
        |auditor: &Auditor, it: Transcript| auditor.audit(it, parse(NOW)).map(drop).unwrap();
    type Judge<'a> = &'a dyn Fn(Transcript);
    let cases: [(&str, Judge<'_>, usize); 5] = [
        ("guard", &|it| guard(&plain, it), 1),
        ("guard, all in one run", &|it| guard(&plain, it), usize::MAX),
        ("guard, a rule sums ctx.actions", &|it| guard(&summing, it), 1),
        ("audit", &|it| audit(&plain, it), 1),
        ("audit, a rule sums ctx.actions", &|it| audit(&summing, it), 1),
    ];
    for (name, judge, orders_a_run) in cases {
        let [short, long] = [1000, 10_000].map(|messages| {
            let times = (0..5).map(|_| {
                let (transcript, started) = (transcript(messages, orders_a_run), Instant::now());
                judge(transcript);
                started.elapsed()
            });
            times.min().unwrap_or_default()
        });
        println!("{name:32} {short:>9.1?} {long:>9.1?} {:5.1} times", long.div_duration_f64(short));
    }
}
