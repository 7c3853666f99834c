//! A confirmation as a form that a client shows, and the filled form as a person's consent.

use remitrun_runtime::{Confirmation, Consent, PendingCall, Resolution, ResolutionKind};
use serde_json::{Map, Value, json};

/// A finding's field is one of these and the id of its rule.
const ACKNOWLEDGE: &str = "acknowledge:";
const ACCEPT_RISK: &str = "accept-risk:";

/// The parameters of `elicitation/create`.
pub(super) fn of(confirmation: &Confirmation) -> Value {
    let mut fields = Map::new();
    // A field, since some clients accept a form that has none without showing it.
    fields.insert("confirm".to_owned(), json!({ "type": "boolean", "title": "Go ahead" }));
    let findings = confirmation.calls.iter().flat_map(|call| &call.findings);
    for finding in findings.filter(|finding| finding.blocking) {
        let (prefix, kind, title) = match finding.resolution {
            Some(ResolutionKind::Acknowledge) => (ACKNOWLEDGE, "boolean", "I acknowledge"),
            Some(ResolutionKind::AcceptRisk) => (ACCEPT_RISK, "string", "Why I accept the risk"),
            _ => continue,
        };
        let (title, description) = (format!("{title} {}", finding.code), line(&finding.message));
        let field = json!({ "type": kind, "title": title, "description": description });
        fields.insert(format!("{prefix}{}", finding.rule), field);
    }
    let required: Vec<_> = fields.keys().cloned().collect();
    let calls: Vec<_> = confirmation.calls.iter().map(describe).collect();
    json!({
        "message": calls.join("\n\n"),
        "requestedSchema": { "type": "object", "properties": fields, "required": required },
    })
}

/// Anything but an accepted form with `confirm` ticked is a refusal.
pub(super) fn consent(answer: &Value) -> Consent {
    if answer["action"] != "accept" || answer["content"]["confirm"] != true {
        return Consent::no();
    }
    let fields = answer["content"].as_object().into_iter().flatten();
    let resolutions = fields.filter_map(|(name, value)| match value {
        Value::Bool(true) => {
            Some(Resolution::new(name.strip_prefix(ACKNOWLEDGE)?, ResolutionKind::Acknowledge))
        }
        Value::String(why) if !why.trim().is_empty() => Some(
            Resolution::new(name.strip_prefix(ACCEPT_RISK)?, ResolutionKind::AcceptRisk)
                .because(why),
        ),
        _ => None,
    });
    let mut consent = Consent::yes();
    consent.resolutions = resolutions.collect();
    consent
}

fn describe(call: &PendingCall) -> String {
    let mut lines = vec![
        format!("Please confirm: {}", call.summary),
        format!("{} {}", call.tool, call.arguments),
    ];
    let mut ungrounded = call.untraced.clone();
    ungrounded.retain(|path| call.untraced_values.iter().all(|it| it.argument != *path));
    if !ungrounded.is_empty() {
        lines.push(format!("Check these, which no source gave: {}", ungrounded.join(", ")));
    }
    lines.extend(call.untraced_values.iter().map(|it| {
        let place =
            it.source.as_ref().map_or("no source".to_owned(), |id| format!("the source {id}"));
        format!(
            "Check {}: {} was found in {place}, and nobody vouches for it",
            it.argument, it.value
        )
    }));
    lines.extend(call.findings.iter().map(|it| format!("{} ({})", it.message, it.code)));
    lines.iter().map(|text| line(text)).collect::<Vec<_>>().join("\n")
}

/// A model's argument must not add lines of its own to the question, or turn its text round.
fn line(text: &str) -> String {
    let misleads =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(misleads, "\u{fffd}")
}
