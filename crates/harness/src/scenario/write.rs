//! Scenarios as a file that reads back the same.

use remitrun_project::files;
use serde_json::{Map, Value, json};

use super::expect::members;
use super::{Exchange, INHERITED, Scenario};

/// A whole scenario file. Its `assistant` and `stub` are those of the first scenario.
pub fn to_yaml(scenarios: &[Scenario]) -> String {
    let mut file = json!({ "remit": 1 });
    if let Some(head) = scenarios.first() {
        file["assistant"] = head.assistant().into();
        if scenarios.iter().all(|scenario| scenario.stub.is_some()) {
            file["stub"] = json!(head.stub);
        }
    }
    file["scenarios"] = scenarios.iter().map(|each| scenario(each, &file)).collect();
    files::to_yaml(&file)
}

fn scenario(scenario: &Scenario, file: &Value) -> Value {
    let mut written = members(
        &json!({ "name": scenario.name, "assistant": scenario.assistant(), "stub": scenario.stub }),
    );
    written.retain(|key, value| *value != file[key]);
    if !scenario.results.is_empty() {
        written.insert("results".into(), json!(scenario.results));
    }
    written.extend(exchange(&scenario.first, None));
    if !scenario.then.is_empty() {
        let pairs = scenario.then.iter().zip(scenario.exchanges());
        written.insert(
            "then".into(),
            pairs.map(|(each, before)| exchange(each, Some(before))).collect(),
        );
    }
    written.into()
}

fn exchange(exchange: &Exchange, before: Option<&Exchange>) -> Map<String, Value> {
    let inherited = before.map(|before| json!(before.request)).unwrap_or_default();
    let mut written = members(&exchange.request);
    written.shift_remove("assistant");
    written.retain(|key, value| {
        match inherited.get(key).filter(|_| INHERITED.contains(&key.as_str())) {
            Some(inherited) => value != inherited,
            None if key == "actor" => exchange.request.actor != Default::default(),
            None => !is_default(value),
        }
    });
    written.get_mut("actor").into_iter().for_each(drop_defaults);
    let grants = written.get_mut("grants").and_then(Value::as_array_mut);
    grants.into_iter().flatten().for_each(drop_defaults);
    match &exchange.confirm {
        Some(consent) if consent.confirm && !consent.resolutions.is_empty() => {
            written.insert("confirm".into(), json!({ "resolutions": consent.resolutions }))
        }
        Some(consent) => written.insert("confirm".into(), consent.confirm.into()),
        None => None,
    };
    if let Some(consent) = &exchange.approve {
        written.insert("approve".into(), json!(consent));
    }
    written.insert("expect".into(), json!(exchange.expect));
    written
}

fn drop_defaults(value: &mut Value) {
    if let Value::Object(members) = value {
        members.retain(|_, member| !is_default(member));
    }
}

fn is_default(value: &Value) -> bool {
    [Value::Null, json!(false), json!([]), json!({})].contains(value)
}
