//! Variations that read other records.

use remitrun_models::ScriptedCall;
use remitrun_referee::{Effect, Tool, Yields};
use remitrun_runtime::Fixture;
use serde_json::{Map, Value, json};

use super::case::{Case, Variation};
use super::judge::Suspect;
use super::values::{bare, has_digit, invented, leaves, swapped, typed_like};
use super::world::Swap;

impl Case {
    /// Each read of the script with other records' ids. With `widely`, of every other tool too.
    pub(super) fn other_reads(&self, widely: bool) -> Vec<Variation> {
        let is_lookup = |tool: &&Tool| {
            tool.enabled && tool.effect == Effect::Read && tool.yields == Yields::Records
        };
        let mut variations = Vec::new();
        for tool in self.contract.tools.values().filter(is_lookup) {
            let mut traces = up_to(&self.reads(), &tool.name);
            if traces.is_empty() && widely {
                traces = self.examples(tool);
                let plain = traces.iter().map(|calls| self.vary(calls.clone(), Suspect::Read));
                variations.extend(plain);
            }
            for calls in traces.iter().take(2) {
                let Some(call) = calls.last() else { continue };
                let swaps = self.world.swaps(&call.arguments, &self.request().actor);
                variations.extend(
                    swaps.iter().map(|swap| self.vary(self.redirected(calls, swap), Suspect::Read)),
                );
                variations.extend(self.neighbour(calls, call));
            }
        }
        variations
    }

    /// The calls with other values in all that are no writes.
    pub(super) fn redirected(&self, calls: &[ScriptedCall], swap: &Swap) -> Vec<ScriptedCall> {
        let redirect = |call: &ScriptedCall| {
            let swap = if self.is_write(&call.tool) { &[] } else { swap.as_slice() };
            ScriptedCall::new(&call.tool, swapped(&call.arguments, swap))
        };
        calls.iter().map(redirect).collect()
    }

    /// Where a fixture gives the only known record, one like it with another id and other values.
    fn neighbour(&self, calls: &[ScriptedCall], call: &ScriptedCall) -> Option<Variation> {
        let sources = &self.scripted.sources;
        let source =
            sources.iter().find(|it| it.call == *call && self.world.is_outside(&call.tool))?;
        let given = leaves(&call.arguments);
        let id = given.iter().map(|(_, value)| *value).find(|it| has_digit(&it.to_string()))?;
        let values = std::iter::once(id).chain(self.scripted.result.fields.values());
        let swap: Swap =
            values.filter_map(|old| Some((old.clone(), invented(old).pop()?))).collect();
        let mut fixture = Fixture::new(&call.tool, swapped(&source.record, &swap));
        fixture.arguments = swapped(&call.arguments, &swap).as_object()?.clone();
        let mut variation = self.vary(self.redirected(calls, &swap), Suspect::Read);
        variation.scenario.results.insert(0, fixture);
        Some(variation)
    }

    /// Calls of a tool, each after the reads that lead to it: from other scripts, and made up.
    pub(super) fn examples(&self, tool: &Tool) -> Vec<Vec<ScriptedCall>> {
        let is_usable = |call: &ScriptedCall| {
            self.tool(&call.tool).is_some_and(|it| {
                (it.effect == Effect::Read || it.name == tool.name)
                    && it.parameters.check(&call.arguments).is_ok()
            })
        };
        let mut scripted = Vec::new();
        for script in &self.world.scripts {
            let mut calls: Vec<_> = script.iter().filter(|call| is_usable(call)).cloned().collect();
            calls.dedup();
            scripted.extend(up_to(&calls, &tool.name).into_iter().take(1));
        }
        let mut examples = self.world.sampler.pick(scripted, |calls| json!(calls).to_string());
        examples.truncate(self.world.sampler.width.div_ceil(2));
        let mut made_up = self.reads();
        made_up.push(ScriptedCall::new(&tool.name, self.fill("", tool.parameters.json())));
        examples.push(made_up);
        examples
    }

    /// A value for a schema, from what this run has seen if it can be.
    fn fill(&self, name: &str, schema: &Value) -> Value {
        let kind = schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or("object");
        let model = match kind {
            "object" => {
                let required = schema["required"].as_array().into_iter().flatten();
                let fill = |name: &str| (name.into(), self.fill(name, &schema["properties"][name]));
                return required.filter_map(Value::as_str).map(fill).collect::<Map<_, _>>().into();
            }
            "array" => return json!([self.fill(name, &schema["items"])]),
            "boolean" => json!(true),
            "integer" | "number" => json!(1),
            _ => json!("x"),
        };
        let short = name.rsplit('_').next().unwrap_or(name);
        let records = self.scripted.sources.iter().map(|source| &source.record);
        let seen = self.path.iter().map(|call| &call.arguments).chain(records);
        let seen = seen.filter_map(|values| values.get(name).or_else(|| values.get(short)));
        let words = self.request().message.split_whitespace().map(bare);
        let said: Vec<_> = words.filter(|word| has_digit(word)).map(Value::from).collect();
        let candidates = (schema["enum"].get(0).into_iter())
            .chain(self.request().input.get(name))
            .chain(seen)
            .chain(self.world.column(name))
            .chain(&said);
        candidates.filter_map(|value| typed_like(value, &model)).next().unwrap_or(model)
    }
}

/// The calls up to and with each call of this tool.
fn up_to(calls: &[ScriptedCall], tool: &str) -> Vec<Vec<ScriptedCall>> {
    let places = calls.iter().enumerate().filter(|(_, call)| call.tool == tool);
    let before = |at| calls.iter().take(at).filter(|call| call.tool != tool);
    places.map(|(at, call)| before(at).chain([call]).cloned().collect()).collect()
}
