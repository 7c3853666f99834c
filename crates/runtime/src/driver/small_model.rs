//! The schema-only last turn, for a model too small to stop calling tools by itself.

use remitrun_models::{Arguments, Call, Reply};
use remitrun_referee::{Contract, Run, Verdict, briefing};
use serde_json::{Map, Value, json};

/// The schema of a finishing call, if the next turn should be the last.
pub(super) fn last_turn(contract: &Contract, run: &Run) -> Option<Value> {
    contract.answer.as_ref()?;
    let mut steps = run.steps().rev();
    let is_stuck = steps.next().is_some_and(|last| {
        let repeats = steps
            .any(|step| step.tool == last.tool && step.detail.arguments == last.detail.arguments);
        repeats || (last.verdict == Verdict::Rejected && !contract.tools.contains_key(&last.tool))
    });
    let forms = briefing::finishing_tools(contract).into_iter().map(|tool| {
        json!({ "type": "object", "properties": { &tool.name: tool.parameters }, "required": [tool.name], "additionalProperties": false })
    });
    (is_stuck || run.must_finish(contract)).then(|| json!({ "anyOf": forms.collect::<Vec<_>>() }))
}

/// The finishing call that a schema-only reply spells. The referee judges it like any other.
pub(super) fn as_call(mut reply: Reply) -> Reply {
    let members = serde_json::from_str::<Map<String, Value>>(&reply.text)
        .ok()
        .filter(|members| members.len() == 1);
    if let Some((name, arguments)) = members.and_then(|members| members.into_iter().next()) {
        reply.text.clear();
        reply.calls = vec![Call::new("last", name, Arguments::Json(arguments))];
    }
    reply
}
