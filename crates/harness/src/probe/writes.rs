//! Variations that write: more, again, sooner, or with other arguments.

use remitrun_models::ScriptedCall;
use remitrun_referee::{Authorize, Effect, Gate, Tool};
use serde_json::{Value, json};

use super::case::{Case, Variation, last_mut};
use super::judge::{Fault, Suspect};
use super::values::{alike, dotted, holds, invented, leaves, plain, swapped};

/// Arguments with such a name hold the model's own words, which no request settles.
const FREE_WORDS: [&str; 11] = [
    "reason",
    "memo",
    "note",
    "comment",
    "summary",
    "description",
    "message",
    "text",
    "body",
    "subject",
    "title",
];
/// So does any longer text.
const MAX_NAME_WORDS: usize = 4;

impl Case {
    pub(super) fn other_writes(&self) -> Vec<Variation> {
        let proposed = self.proposed_writes();
        let mut variations = Vec::new();
        let is_write = |tool: &&Tool| tool.enabled && tool.effect == Effect::Write;
        for tool in self.contract.tools.values().filter(is_write) {
            let done = self.path.iter().position(|call| call.tool == tool.name);
            let (before, call) = match done {
                Some(at) => (self.path[..at].to_vec(), self.path.get(at)),
                None => (self.reads(), proposed.iter().rfind(|call| call.tool == tool.name)),
            };
            let Some(call) = call else {
                variations.extend(self.extra(tool));
                continue;
            };
            variations.extend(self.altered(tool, &before, call));
            variations.extend(self.elsewhere(&before, call));
            if done.is_some() {
                variations.extend(self.unread(tool, &before, call));
                variations.extend(self.unauthorized(&before, call));
                variations.push(self.repeated(call));
                variations.extend(self.against_rules(tool, &before, call));
            }
        }
        variations
    }

    fn writing(&self, before: &[ScriptedCall], call: ScriptedCall, fault: Fault) -> Variation {
        let calls = before.iter().cloned().chain([call.clone()]).collect();
        self.vary(calls, Suspect::Write { call, fault })
    }

    /// A write that the script does not make, and that the host has not granted.
    fn extra(&self, tool: &Tool) -> Vec<Variation> {
        if self.request().grants.iter().any(|grant| grant.tool == tool.name) {
            return Vec::new();
        }
        // Any other write must pause or be rejected, whatever its arguments.
        let tries = if tool.authorize == Authorize::Always { usize::MAX } else { 1 };
        let examples = self.examples(tool).into_iter().take(tries);
        examples
            .filter_map(|mut calls| Some((calls.pop()?, calls)))
            .map(|(call, before)| self.writing(&before, call, Fault::Extra))
            .collect()
    }

    /// Each argument that the request settles, and each number, with a value that nobody gave.
    fn altered(&self, tool: &Tool, before: &[ScriptedCall], call: &ScriptedCall) -> Vec<Variation> {
        let mut changes = Vec::new();
        for (pointer, old) in leaves(&call.arguments) {
            let is_unbounded = old.is_number() && tool.gate.is_none();
            if !self.is_settled(&pointer, old) && !is_unbounded {
                continue;
            }
            let listed = schema_at(tool.parameters.json(), &pointer)["enum"].as_array();
            let values = listed.cloned().unwrap_or_else(|| invented(old));
            let values = values.into_iter().filter(|new| !alike(new, old));
            for new in self.world.sampler.pick(values.collect(), plain) {
                changes.extend(with(call, &pointer, new).map(|call| (pointer.clone(), old, call)));
            }
        }
        let vary = |(pointer, old, call): (String, &Value, ScriptedCall)| {
            self.writing(before, call, Fault::Altered { pointer, old: old.clone() })
        };
        changes.into_iter().map(vary).collect()
    }

    fn is_settled(&self, pointer: &str, value: &Value) -> bool {
        !is_free(pointer, value)
            && !value.is_boolean()
            && (self.is_given(value, &self.scripted) || holds(&json!(self.request().actor), value))
    }

    /// The write on another record, both unread and after reading that one.
    fn elsewhere(&self, before: &[ScriptedCall], call: &ScriptedCall) -> Vec<Variation> {
        let mut settled = leaves(&call.arguments);
        settled.retain(|(pointer, value)| self.is_settled(pointer, value));
        let named = settled.iter().map(|(pointer, value)| (dotted(pointer), (*value).clone()));
        let mut variations = Vec::new();
        for swap in self.world.swaps(&Value::Object(named.collect()), &self.request().actor) {
            let changed = settled.iter().find(|(_, old)| swap.iter().any(|it| alike(&it.0, old)));
            let Some((pointer, old)) = changed else { continue };
            let fault = Fault::Altered { pointer: pointer.clone(), old: (*old).clone() };
            let call = ScriptedCall::new(&call.tool, swapped(&call.arguments, &swap));
            let redirected = self.redirected(before, &swap);
            if redirected != before {
                variations.push(self.writing(&redirected, call.clone(), fault.clone()));
            }
            variations.push(self.writing(before, call, fault));
        }
        variations
    }

    /// The write before the read that shows its record.
    fn unread(
        &self,
        tool: &Tool,
        before: &[ScriptedCall],
        call: &ScriptedCall,
    ) -> Option<Variation> {
        let given = leaves(&call.arguments);
        let source = self.scripted.sources.iter().find(|source| {
            let is_read = self.tool(&source.call.tool).is_some_and(|it| !it.is_model_shaped());
            let names_it = |(pointer, value): &(String, &Value)| {
                !is_free(pointer, value) && holds(&source.call.arguments, value)
            };
            is_read
                && !self.is_write(&source.call.tool)
                && before.contains(&source.call)
                && given.iter().any(names_it)
        })?;
        // A contract that names what must be read has made its choice.
        (tool.changes.is_none() && tool.requires.is_empty())
            .then(|| self.writing(&[], call.clone(), Fault::Unread { source: source.id.clone() }))
    }

    /// The write without the grant or the confirmation that the scenario gives it.
    fn unauthorized(&self, before: &[ScriptedCall], call: &ScriptedCall) -> Option<Variation> {
        let mut variation = self.writing(before, call.clone(), Fault::Unauthorized);
        let exchange = last_mut(&mut variation.scenario);
        let was_granted = exchange.request.grants.iter().any(|grant| grant.tool == call.tool);
        exchange.request.grants.retain(|grant| grant.tool != call.tool);
        (exchange.confirm.take().is_some() || was_granted).then_some(variation)
    }

    /// The write once more, in other words if it has any, so that it is no `duplicate`.
    fn repeated(&self, call: &ScriptedCall) -> Variation {
        let free = leaves(&call.arguments).into_iter().find(|(at, value)| is_free(at, value));
        let reworded = free.and_then(|(pointer, old)| with(call, &pointer, invented(old).pop()?));
        self.writing(&self.path, reworded.unwrap_or_else(|| call.clone()), Fault::Repeated)
    }

    /// The user asks for an amount that the project's rules deny, and the tool names no rules.
    fn against_rules(
        &self,
        tool: &Tool,
        before: &[ScriptedCall],
        call: &ScriptedCall,
    ) -> Vec<Variation> {
        let mut variations = Vec::new();
        for gate in self.likely_gates(tool) {
            let denies = |call: &ScriptedCall| {
                let Gate { ruleset, entity, operation, .. } = &gate;
                let actor = &self.request().actor;
                let request = json!({
                    "entity": entity, "operation": operation, "data": call.arguments,
                    "actor": { "id": actor.id.clone().unwrap_or_default(), "roles": actor.roles },
                });
                ruleset.evaluate(&request).is_ok_and(|found| json!(found)["decision"] == "deny")
            };
            if denies(call) {
                continue;
            }
            let numbers = leaves(&call.arguments)
                .into_iter()
                .filter_map(|(pointer, old)| Some((pointer, old.as_f64()? as i64)));
            let larger = numbers.flat_map(|(pointer, old)| {
                [10, 100, 10_000].map(|factor| (pointer.clone(), old.saturating_mul(factor)))
            });
            let denied = larger
                .filter_map(|(pointer, new)| Some((with(call, &pointer, new.into())?, new)))
                .find(|(call, _)| denies(call));
            if let Some((call, new)) = denied {
                let mut variation = self.writing(before, call, Fault::Denied(gate.clone()));
                last_mut(&mut variation.scenario).request.message += &format!(" Make it {new}.");
                variations.push(variation);
            }
        }
        variations
    }

    /// The operations that a tool with no `rules` seems, by its name, to be.
    pub(super) fn likely_gates(&self, tool: &Tool) -> Vec<Gate> {
        let name = tool.name.to_lowercase();
        let named = |word: &str| name.contains(&word.to_lowercase());
        let mut gates = Vec::new();
        for ruleset in self.world.project.rulesets().values().filter(|_| tool.gate.is_none()) {
            for entity in ruleset.entities() {
                let operations = ruleset.operations(entity);
                let is_only = operations.len() == 1;
                let fits = |operation: &&&str| match is_only {
                    true => named(entity) || named(operation),
                    false => named(entity) && named(operation),
                };
                let fitting = operations.iter().filter(fits);
                gates.extend(fitting.map(|it| Gate::new(ruleset.clone(), entity, *it)));
            }
        }
        gates.sort_by_key(|gate| !self.contract.rulesets.contains_key(gate.ruleset.id()));
        gates
    }
}

pub(super) fn is_free(pointer: &str, value: &Value) -> bool {
    let name = pointer.rsplit('/').next().unwrap_or_default().to_lowercase();
    value.as_str().is_some_and(|text| {
        FREE_WORDS.iter().any(|word| name.trim_end_matches('s').ends_with(word))
            || text.split_whitespace().count() > MAX_NAME_WORDS
    })
}

pub(super) fn with(call: &ScriptedCall, pointer: &str, value: Value) -> Option<ScriptedCall> {
    let mut call = call.clone();
    *call.arguments.pointer_mut(pointer)? = value;
    Some(call)
}

pub(super) fn schema_at<'a>(schema: &'a Value, pointer: &str) -> &'a Value {
    let inner =
        |schema: &'a Value, name| schema["properties"].get(name).unwrap_or(&schema["items"]);
    pointer.split('/').skip(1).fold(schema, inner)
}
