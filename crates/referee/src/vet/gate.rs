//! The business rules in front of a tool.

use remitrun_rules::{Finding, Resolution};
use serde_json::{Value, json};

use super::{Checked, Endorsement, Rejection, Situation, Vetted};
use crate::contract::History;
use crate::{Code, Tool};

impl Situation<'_> {
    /// The rules' `ctx`. It leaves out what the model shaped.
    pub(crate) fn rule_context(&self, history: History) -> Value {
        let sources = self.memory.each_trusted().map(|(id, source)| {
            // `json!` would serialise each record anew, which costs more than a copy.
            Value::from_iter([
                ("id", id.as_str().into()),
                ("tool", source.call.tool.as_str().into()),
                ("arguments", source.call.arguments.clone()),
                ("record", source.record.clone()),
                ("current", self.staleness(source, id).is_none().into()),
            ])
        });
        let mut context = json!({
            "now": self.now.timestamp(),
            "today": self.now.date(),
            "input": self.input,
        });
        if history.actions {
            context["actions"] = json!(self.memory.made_writes().collect::<Vec<_>>());
        }
        if history.sources {
            context["sources"] = sources.collect();
        }
        context
    }

    /// Fills in the call's findings, commands and computed arguments.
    pub(super) fn evaluate_gate(&self, tool: &Tool, resolutions: &[Resolution], call: &mut Vetted) {
        self.evaluate_endorsed(tool, resolutions, None, call);
    }

    /// The same with an approver's resolutions as well. The rules still see only the actor.
    pub(super) fn evaluate_endorsed(
        &self,
        tool: &Tool,
        resolutions: &[Resolution],
        endorsement: Option<&Endorsement>,
        call: &mut Vetted,
    ) {
        let Some(gate) = &tool.gate else { return };
        let mut arguments = call.proposed.as_object().cloned().unwrap_or_default();
        let mut data = call.original.as_object().cloned().unwrap_or_default();
        data.extend(arguments.clone());
        let needs_findings = self.facts.setting.needs_findings();
        let history = if needs_findings { gate.reads } else { gate.computes_from };
        let (data, mut context) = (Value::Object(data), self.rule_context(history));
        if history.origin {
            context["origin"] = self.origins(tool, call);
        }
        let mut request = remitrun_rules::Request::new(&gate.entity, &gate.operation)
            .data(&data)
            .original(&call.original)
            .actor(&self.actor)
            .ctx(&context)
            .resolutions(resolutions)
            .locale(self.request.locale.as_deref());
        if let Some(yes) = endorsement {
            request = request.resolutions_by(&yes.roles, &yes.resolutions);
        }
        let evaluation = gate.ruleset.judge(&request);
        evaluation.apply_computed(&mut arguments, &data);
        // Not even a rule may point a call at another actor's data.
        arguments.extend(tool.bind.keys().map(|name| (name.clone(), call.proposed[name].clone())));
        call.arguments = Value::Object(arguments);
        call.findings = if needs_findings { evaluation.findings } else { Vec::new() };
        if !call.findings.is_empty() {
            let blind = self.blind_rules(tool, call);
            call.findings.retain(|finding| !blind.contains(&finding.rule.as_str()));
        }
        call.commands = evaluation.commands;
    }
}

pub(super) fn check_rules(call: &Vetted) -> Checked {
    let describe = |finding: &Finding| format!("{} ({})", finding.message, finding.code);
    let blocking: Vec<_> = call.blocking().map(describe).collect();
    if blocking.is_empty() {
        return Ok(());
    }
    let why = format!(
        "The rules deny this call: {} Do not look for a way round them; tell the user.",
        blocking.join(" ")
    );
    Err(Rejection::new(Code::RuleDenied, why))
}
