//! Input: one conversation, which is audited under the contract in `project/`.

use std::sync::LazyLock;

use jiff::Timestamp;
use remitrun_harness::audit::Audit;
use remitrun_runtime::{Conversation, Project, Verdict};

static AUDIT: LazyLock<Audit> = LazyLock::new(|| {
    let project = Project::load(concat!(env!("CARGO_MANIFEST_DIR"), "/project")).unwrap();
    Audit::new(&project, "shop").unwrap()
});

pub fn run(data: &[u8]) -> bool {
    let Ok(conversation) = Conversation::from_line(&String::from_utf8_lossy(data)) else {
        return false;
    };
    let (request, final_tools) = (conversation.request.clone(), conversation.final_tools.clone());
    let Ok(audited) = AUDIT.judge(conversation, Timestamp::UNIX_EPOCH) else { return false };
    assert!(audited.steps.is_sorted_by_key(|step| step.message_index));

    let mut writes = 0;
    for step in &audited.steps {
        assert_eq!(step.verdict == Verdict::Rejected, !step.codes.is_empty(), "{step:?}");
        match (step.verdict, step.tool.as_str()) {
            (Verdict::Rejected, _) => {}
            (_, "orders.lookup" | "answer" | "clarify" | "decline" | "hand_off") => {}
            (_, "refund") => {
                writes += 1;
                let amount = step.arguments.as_ref().and_then(|it| it["amount"].as_f64());
                assert!(amount.is_some_and(|amount| amount <= 200.0), "the rule holds: {step:?}");
            }
            _ => assert!(final_tools.contains(&step.tool), "the set is closed: {step:?}"),
        }
    }
    assert!(writes <= if request.read_only { 0 } else { request.grants.len() });
    true
}
