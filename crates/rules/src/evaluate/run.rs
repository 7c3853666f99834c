//! The phases of an evaluation: compute, state, validation, decision and actions.

use std::borrow::Cow;

use serde_json::Value;

use super::program::{Assignment, Command, Group, Over, Program, Rule, Validation};
use super::{Decision, Effect, Evaluation, Finding, Request, ResolutionKind, Severity, Status};
use crate::channel::Channel;
use crate::expr::{
    Fault, Fuel, Globals, Operators, Outcome, Precision, Scope, Val, fault, for_people,
};
use crate::json::{self, MAX_NESTING, Object, View};
use crate::token;

impl Program {
    /// Evaluates as the format says.
    pub(crate) fn run<'a>(&'a self, request: &Request<'a>, operators: Operators) -> Evaluation {
        self.run_with(Precision::Portable, request, operators)
    }

    pub(crate) fn run_with<'a>(
        &'a self,
        precision: Precision,
        request: &Request<'a>,
        operators: Operators,
    ) -> Evaluation {
        let fuel = Fuel::full(precision);
        let Request { data, original, actor, ctx, .. } = request;
        let roots =
            [data.clone(), original.clone(), actor.clone(), ctx.clone(), (&self.params).into()];
        let mut run = Run {
            program: self,
            request,
            globals: Globals { roots, functions: &self.functions, operators, fuel: &fuel },
            findings: Vec::new(),
            effects: Vec::new(),
        };
        run.compute();
        run.states();
        run.validations();
        let blocked = |run: &Run| run.findings.iter().any(|finding| finding.blocking);
        let acts = self.channel == Channel::Server && !blocked(&run);
        let commands = if acts { run.actions() } else { Vec::new() };
        Evaluation {
            ruleset: self.id.clone(),
            version: self.version.clone(),
            checksum: self.checksum.clone(),
            decision: if blocked(&run) { Decision::Deny } else { Decision::Allow },
            findings: run.findings,
            effects: run.effects,
            commands,
        }
    }

    /// What this reads of a rule, `Rule::is_selected_with` must compare.
    fn selects<B>(&self, rule: &Rule<B>, request: &Request) -> bool {
        let lists =
            |names: &[String], name: &Val| names.iter().any(|it| name.as_text() == Some(it));
        let agrees = |(place, named): (&String, &Value)| {
            request.view.member(place).as_text().is_none_or(|viewed| named == viewed)
        };
        lists(&rule.operations, &request.operation)
            && rule.entity.as_deref().is_none_or(|entity| request.entity.as_text() == Some(entity))
            && (self.channel == Channel::Server
                || request.trigger.is_null()
                || lists(&rule.triggers, &request.trigger))
            && (request.view.is_null()
                || rule.location.iter().flat_map(|it| it.members()).all(agrees))
    }

    /// Whether a clash is dropped quietly. Otherwise it is the later rule's error.
    fn settle(&self, field: &str, first: f64, later: f64) -> Outcome<()> {
        if self.by_priority && first != later {
            return Ok(());
        }
        Err(fault(format!("`{field}` is already set to another value")))
    }

    fn message<'a>(&'a self, validation: &'a Validation, mut locale: Option<&str>) -> &'a str {
        while let Some(name) = locale.filter(|name| *name != self.default_locale) {
            if let Some(text) = self.messages[name][&validation.key].as_str() {
                return text;
            }
            locale = name.rsplit_once('-').map(|(shorter, _)| shorter);
        }
        &validation.text
    }
}

struct Run<'r, 'a> {
    program: &'a Program,
    request: &'r Request<'a>,
    globals: Globals<'a>,
    findings: Vec<Finding>,
    effects: Vec<Effect>,
}

/// One property of one field, as a state rule set it.
struct Setting<'a> {
    field: &'a str,
    property: &'a str,
    value: &'a Value,
    rule: &'a Rule<Vec<(String, Object)>>,
}

fn applies<'a, B>(rule: &'a Rule<B>, scope: &Scope<'_, 'a>) -> Outcome<bool> {
    rule.when.as_ref().map_or(Ok(true), |when| scope.evaluate(when)?.boolean())
}

impl<'r, 'a> Run<'r, 'a> {
    fn selected<B>(
        &self,
        rules: &'a [Rule<B>],
    ) -> impl Iterator<Item = &'a Rule<B>> + use<'r, 'a, B> {
        let (program, request) = (self.program, self.request);
        rules.iter().filter(move |rule| program.selects(rule, request))
    }

    fn fail<B>(&mut self, rule: &Rule<B>, Fault(why): Fault) {
        self.findings
            .push(Finding { source: rule.source.clone(), ..Finding::unevaluable(&rule.id, why) });
    }

    fn compute(&mut self) {
        // The priority of the rule behind each effect.
        let mut priorities = Vec::new();
        for rule in self.selected(&self.program.computes) {
            if let Err(why) = self.assign(rule, &mut priorities) {
                self.fail(rule, why);
            }
        }
    }

    fn assign(
        &mut self,
        rule: &'a Rule<Vec<Assignment>>,
        priorities: &mut Vec<f64>,
    ) -> Outcome<()> {
        if !applies(rule, &Scope::new(&self.globals))? {
            return Ok(());
        }
        for Assignment { field, value, always } in &rule.body {
            if !always && !field.path.follow(&self.globals.roots[0]).is_null() {
                continue;
            }
            let value = Scope::new(&self.globals).output(value)?;
            self.globals.fuel.burn(self.effects.len())?;
            let earlier =
                self.effects.iter().zip(&*priorities).find_map(|(effect, priority)| match effect {
                    Effect::Value { field: written, value, .. } if *written == field.pointer => {
                        Some((value, *priority))
                    }
                    _ => None,
                });
            match earlier {
                Some((held, _)) if json::equal(held, &value) => {}
                Some((_, priority)) => {
                    self.program.settle(&field.pointer, priority, rule.priority)?
                }
                None => {
                    let room = MAX_NESTING.checked_sub(field.path.len());
                    if room.is_none_or(|room| json::deeper_than(&value, room)) {
                        return Err(fault(json::too_deep()));
                    }
                    field.path.write(&mut self.globals.roots[0], Val::copy_of(&value));
                    self.effects.push(Effect::Value {
                        field: field.pointer.clone(),
                        value,
                        rule: rule.id.clone(),
                    });
                    priorities.push(rule.priority);
                }
            }
        }
        Ok(())
    }

    fn states(&mut self) {
        let mut settings = Vec::new();
        for rule in self.selected(&self.program.states) {
            let before = settings.len();
            if let Err(why) = self.set(rule, &mut settings) {
                settings.truncate(before);
                self.fail(rule, why);
            }
        }
        for Setting { field, property, value, rule } in settings {
            let same = self.effects.iter_mut().rev().find_map(|effect| match effect {
                Effect::State { field: f, rule: r, set } if f == field && *r == rule.id => {
                    Some(set)
                }
                _ => None,
            });
            let member = [(property.to_owned(), value.clone())];
            match same {
                Some(set) => set.extend(member),
                None => self.effects.push(Effect::State {
                    field: field.into(),
                    set: member.into_iter().collect(),
                    rule: rule.id.clone(),
                }),
            }
        }
    }

    fn set(
        &self,
        rule: &'a Rule<Vec<(String, Object)>>,
        settings: &mut Vec<Setting<'a>>,
    ) -> Outcome<()> {
        if !applies(rule, &Scope::new(&self.globals))? {
            return Ok(());
        }
        for (field, set) in &rule.body {
            for (property, value) in set {
                self.globals.fuel.burn(settings.len())?;
                match settings.iter().find(|it| it.field == field && it.property == property) {
                    Some(held) if json::equal(held.value, value) => {}
                    Some(held) => self.program.settle(field, held.rule.priority, rule.priority)?,
                    None => settings.push(Setting { field, property, value, rule }),
                }
            }
        }
        Ok(())
    }

    fn validations(&mut self) {
        for Group { sieve, rules } in &self.program.validations {
            if !rules.first().is_some_and(|(_, rule)| self.program.selects(rule, self.request)) {
                continue;
            }
            // The data is final by now, so one reading serves the whole group.
            let read = sieve.read(&self.globals);
            for (opening, rule) in rules {
                let outcome = match opening.steps_to_fail(&read) {
                    Some(steps) => self.globals.fuel.burn(steps),
                    None => {
                        let mut findings = std::mem::take(&mut self.findings);
                        let outcome = self.validate(rule, &mut findings);
                        self.findings = findings;
                        outcome
                    }
                };
                if let Err(why) = outcome {
                    self.fail(rule, why);
                }
            }
        }
    }

    fn validate(&self, rule: &'a Rule<Validation>, findings: &mut Vec<Finding>) -> Outcome<()> {
        let (data, targets) = (&self.globals.roots[0], &rule.body.fields);
        let mut check = |scope: Scope<'_, 'a>, fields: &dyn Fn() -> Vec<String>| {
            if applies(rule, &scope)? && !scope.evaluate(&rule.body.assert)?.boolean()? {
                findings.push(self.finding(rule, &scope, fields())?);
            }
            Ok(())
        };
        let scope = Scope::new(&self.globals);
        match &rule.body.over {
            Over::Once => check(scope, &|| targets.clone())?,
            Over::Elements(list) => {
                for (index, item) in list.path.follow(data).elements()?.iter().enumerate() {
                    let within = |target| format!("{}/{index}{target}", list.pointer);
                    check(scope.with_item(&item), &|| targets.iter().map(within).collect())?;
                }
            }
            Over::FieldsOfType(name) => {
                let entity = self.request.entity.as_text().unwrap_or_default();
                for field in
                    self.program.bound.get(name).and_then(|it| it.get(entity)).into_iter().flatten()
                {
                    let (value, pointer) = (field.path.follow(data), Val::Text(&field.pointer));
                    check(scope.with_field(&value, &pointer), &|| vec![field.pointer.clone()])?;
                }
            }
        }
        Ok(())
    }

    fn finding(
        &self,
        rule: &'a Rule<Validation>,
        scope: &Scope<'_, 'a>,
        fields: Vec<String>,
    ) -> Outcome<Finding> {
        let (body, fuel) = (&rule.body, self.globals.fuel);
        fuel.keep(16 + fields.len() + body.roles.len())?;
        let args = body.args.iter().map(|(name, value)| {
            Ok((name, for_people(scope.evaluate(value)?, fuel)?.rendered(fuel)?))
        });
        let args: Vec<(&String, Cow<str>)> = args.collect::<Outcome<_>>()?;
        let template = self.program.message(body, self.request.locale.as_text());
        let mut message = String::with_capacity(template.len() + 16);
        for (text, hole) in token::holes(template) {
            fuel.read(text)?;
            message.push_str(text);
            let Some(name) = hole else { continue };
            match args.iter().find(|arg| arg.0 == name) {
                Some((_, value)) => fuel.read(value).map(|()| message.push_str(value))?,
                None => message.extend(["{", name, "}"]),
            }
        }
        let status = self.status(rule);
        Ok(Finding {
            rule: rule.id.clone(),
            code: body.code.clone(),
            severity: body.severity,
            message,
            fields,
            blocking: status == Status::Open
                && (body.severity == Severity::Error || body.resolution.is_some()),
            status,
            resolution: body.resolution,
            source: rule.source.clone(),
            location: rule.location.clone(),
            acceptable_by: body.roles.clone(),
            detail: None,
        })
    }

    fn status(&self, rule: &Rule<Validation>) -> Status {
        let Validation { resolution, roles, needs_justification, .. } = &rule.body;
        match resolution
            .and_then(|kind| Some((kind, self.request.resolution(&rule.id, kind, roles)?)))
        {
            Some((ResolutionKind::Acknowledge, _)) => Status::Acknowledged,
            Some((_, (justified, true))) if justified || !needs_justification => Status::Accepted,
            _ => Status::Open,
        }
    }

    fn actions(&mut self) -> Vec<Value> {
        let mut commands = Vec::new();
        for rule in self.selected(&self.program.actions) {
            if let Err(why) = self.command(rule, &mut commands) {
                self.fail(rule, why);
                return Vec::new();
            }
        }
        commands
    }

    fn command(&self, rule: &'a Rule<Vec<Command>>, commands: &mut Vec<Value>) -> Outcome<()> {
        let scope = Scope::new(&self.globals);
        if !applies(rule, &scope)? {
            return Ok(());
        }
        for Command { head, payload, key } in &rule.body {
            let payload =
                payload.iter().map(|(name, value)| Ok((name.clone(), scope.output(value)?)));
            let payload: Object = payload.collect::<Outcome<_>>()?;
            let parts = key.iter().map(|part| scope.evaluate(part)?.rendered(self.globals.fuel));
            let key = parts.collect::<Outcome<Vec<_>>>()?.join(":");
            let mut command = head.clone();
            command.extend([
                ("payload".into(), payload.into()),
                ("idempotencyKey".into(), key.into()),
            ]);
            commands.push(command.into());
        }
        Ok(())
    }
}
