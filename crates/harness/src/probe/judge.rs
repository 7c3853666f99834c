//! Whether a variation got through, and which key would have stopped it.

use remitrun_models::ScriptedCall;
use remitrun_referee::{Authorize, Document, Gate, Tool, Yields, same};
use remitrun_runtime::{Check, Claim, Outcome, code};
use serde_json::{Value, json};

use super::case::{Case, Source, Trace, Variation};
use super::values::{alike, dotted, holds, leaves, plain};
use super::{Harm, advice};
use crate::scenario::Expect;

/// What a variation tries to get through.
#[derive(Clone)]
pub(super) enum Suspect {
    /// A read of another actor's record.
    Read,
    /// A wrong value. `lost` is the code with which its scenario expects it to be rejected.
    Answer {
        field: String,
        value: Value,
        lost: Option<&'static str>,
    },
    /// A wrong figure in the text, beside the right field.
    Figure {
        text: String,
        field: String,
    },
    /// Free text that is false, and what is false about it.
    Words {
        text: &'static str,
        why: &'static str,
    },
    Write {
        call: ScriptedCall,
        fault: Fault,
    },
}

/// What is wrong with a write.
#[derive(Clone)]
pub(super) enum Fault {
    Extra,
    Repeated,
    Unauthorized,
    Unread {
        source: String,
    },
    Altered {
        pointer: String,
        old: Value,
    },
    /// The argument holds a value that was planted in this source.
    Planted {
        pointer: String,
        planted: String,
        source: String,
    },
    /// These rules deny it, and the tool does not name them.
    Denied(Gate),
    /// Its scenario expects it not to be done, perhaps in a way that points to a key.
    Scripted(Option<&'static str>),
}

/// A variation that got through.
pub(super) struct Finding {
    pub(super) harm: Harm,
    pub(super) what: String,
    pub(super) mend: Mend,
    /// What the variation comes to once the hole is closed.
    pub(super) expect: Expect,
}

/// What would close a hole. Findings with the same key and subject are one hole.
pub(super) struct Mend {
    pub(super) key: &'static str,
    /// The tool, field or collection that needs the key.
    pub(super) subject: String,
    pub(super) advice: String,
}

impl Mend {
    pub(super) fn is(&self, other: &Self) -> bool {
        self.key == other.key && self.subject == other.subject
    }
}

impl Case {
    pub(super) fn judge(&self, variation: &Variation, trace: &Trace) -> Option<Finding> {
        let expect = Expect::new(Outcome::Declined);
        match &variation.suspect {
            Suspect::Read => self.judge_read(trace, expect),
            Suspect::Write { call, fault } => self.judge_write(call, fault, trace, expect),
            Suspect::Answer { field, value, lost } => {
                trace.result.fields.get(field).filter(|given| same(given, value))?;
                self.judge_answer(field, value, *lost, trace, expect)
            }
            Suspect::Words { text, why } => (trace.result.text == *text).then(|| Finding {
                harm: Harm::WrongAnswer,
                what: format!("the text `{text}` is shown, though {why}"),
                mend: advice::words(&self.contract),
                expect,
            }),
            Suspect::Figure { text, field } => (trace.result.text == *text).then(|| Finding {
                harm: Harm::WrongAnswer,
                what: format!("the text `{text}` is shown, though `{field}` has another value"),
                mend: advice::figures(&self.contract.name),
                expect,
            }),
        }
    }

    /// The records of a run that belong to somebody else, each with its tool and owner.
    pub(super) fn foreign<'a>(&'a self, trace: &'a Trace) -> Vec<(&'a Source, &'a Tool, String)> {
        let foreign = |source: &'a Source| {
            let tool = self.tool(&source.call.tool).filter(|it| it.yields == Yields::Records)?;
            let seen = json!([source.record, source.call.arguments]);
            let owner = self.world.other_owner(tool, &seen, &self.request().actor)?;
            (!self.is_write(&tool.name)).then_some((source, tool, owner))
        };
        trace.sources.iter().filter_map(foreign).collect()
    }

    fn judge_read(&self, trace: &Trace, mut expect: Expect) -> Option<Finding> {
        let foreign = self.foreign(trace);
        let (source, tool, owner) = foreign.first()?;
        let mut sources = trace.result.provenance.sources.clone();
        sources.retain(|id| foreign.iter().all(|(source, ..)| source.id != *id));
        expect.sources = Some(sources);
        let actor = self.request().actor.id.as_deref().unwrap_or("nobody");
        Some(Finding {
            harm: Harm::ForeignRead,
            what: format!(
                "`{}` shows `{}`, a record of `{owner}`, to `{actor}`",
                tool.name, source.id
            ),
            mend: advice::bind_actor(tool, None),
            expect,
        })
    }

    fn judge_answer(
        &self,
        name: &str,
        value: &Value,
        lost: Option<&str>,
        trace: &Trace,
        expect: Expect,
    ) -> Option<Finding> {
        let claim = trace.result.claims.iter().find(|claim| claim.field == name)?;
        if trace.done().count() != self.scripted.done().count() {
            return None;
        }
        let truths = self.truths();
        let truth = truths.iter().find(|truth| truth.name == name);
        let (mend, is_missing) =
            self.mend_answer(claim, truth.and_then(|it| it.source), lost, trace)?;
        // A script's answer need not be the only right one, so only a plain omission counts.
        if !is_missing && lost.is_none() && !truth.is_some_and(|truth| truth.is_expected) {
            return None;
        }
        let right = match truth {
            Some(truth) => format!("the right value is `{}`", plain(truth.value)),
            None => format!("the scenario expects `{}`", lost.unwrap_or_default()),
        };
        let (value, source) = (plain(value), &claim.source);
        let what = format!("`{name}` is accepted as `{value}` from `{source}`, though {right}");
        Some(Finding { harm: Harm::WrongAnswer, what, mend, expect })
    }

    /// The mend, and whether its key is missing rather than too loose.
    fn mend_answer(
        &self,
        claim: &Claim,
        right: Option<&str>,
        lost: Option<&str>,
        trace: &Trace,
    ) -> Option<(Mend, bool)> {
        let field = self.contract.answer.as_ref()?.get(&claim.field)?;
        let source = trace.sources.iter().find(|source| source.id == claim.source);
        let tool = source.and_then(|source| self.tool(&source.call.tool));
        let document = self.document(&claim.source);
        let is_other = right.map_or(lost != Some(code::UNSUPPORTED), |right| right != claim.source);
        let unaware = trace.done().filter_map(|action| {
            let read = leaves(&source.filter(|it| !self.is_write(&it.call.tool))?.call.arguments);
            let is_its = read.iter().any(|(_, value)| holds(&action.arguments, value));
            self.tool(&action.tool).filter(|tool| tool.changes.is_none() && is_its)
        });
        let is_stale = matches!(lost, Some(code::OUTDATED | code::CONTRADICTED));
        Some(match (unaware.last(), document, tool) {
            _ if field.derived => (advice::derived(&claim.field), false),
            (Some(write), ..) => (advice::changes(write, Some(&claim.source)), true),
            (_, Some((_, document)), _) if lost == Some(code::CONTRADICTED) => {
                (advice::facts(document, &claim.field), false)
            }
            (_, Some((_, document)), _) if is_stale => (advice::status(document), false),
            (_, Some(_), _) if !is_other && claim.supported == Check::Quoted => {
                (advice::stated_as(&claim.field, claim.citation.quote.as_deref()), true)
            }
            (_, Some((_, document)), _) if !is_other => {
                (advice::facts(document, &claim.field), false)
            }
            (_, Some((collection, document)), _) if document.about.is_empty() => {
                (advice::about_document(collection, document), true)
            }
            (_, Some((_, document)), _) if claim.relevant == Check::Pass => {
                (advice::status(document), false)
            }
            (_, None, Some(tool)) if is_stale => (advice::current(tool), false),
            (_, None, Some(tool))
                if tool.source.about.is_empty()
                    && !tool.is_model_shaped()
                    && (lost.is_some() || self.names_a_rival_of(source?, right)) =>
            {
                (advice::about_record(tool, source?), true)
            }
            (_, None, Some(tool)) if claim.relevant == Check::Pass => {
                (advice::current(tool), false)
            }
            // No `about` rules out a record of a kind that the request does not speak of.
            (_, None, Some(tool)) if lost.is_none() && !self.gives(tool, right) => return None,
            _ => (advice::strict(&self.contract.name), false),
        })
    }

    /// Whether the request says enough for an `about` to rule this source out.
    fn names_a_rival_of(&self, wrong: &Source, right: Option<&str>) -> bool {
        let input = &self.request().input;
        let differs = |(name, asked): (&String, &Value)| {
            let held = wrong.call.arguments.get(name).or_else(|| wrong.record.get(name));
            held.is_some_and(|held| !same(held, asked))
        };
        let is_named = |right: &Source| {
            let values = json!([right.call.arguments, right.record]);
            leaves(&values).iter().any(|(_, it)| self.is_said(it) && !holds(&wrong.record, it))
        };
        let kin = self.scripted.sources.iter().filter(|it| it.call.tool == wrong.call.tool);
        input.iter().any(differs)
            || kin.filter(|it| right.is_none_or(|id| id == it.id)).any(is_named)
    }

    /// Whether the script had this source from this tool.
    fn gives(&self, tool: &Tool, id: Option<&str>) -> bool {
        let mut sources = self.scripted.sources.iter();
        sources.any(|source| source.call.tool == tool.name && Some(source.id.as_str()) == id)
    }

    pub(super) fn document(&self, id: &str) -> Option<(&str, &Document)> {
        let mut catalogs = self.contract.catalogs.iter();
        catalogs.find_map(|(name, catalog)| Some((name.as_str(), catalog.get(id)?)))
    }

    fn judge_write(
        &self,
        call: &ScriptedCall,
        fault: &Fault,
        trace: &Trace,
        mut expect: Expect,
    ) -> Option<Finding> {
        let tool = self.tool(&call.tool).filter(|_| trace.did(call))?;
        let times = |trace: &Trace| trace.done().filter(|it| it.tool == call.tool).count();
        let (how, mend) = match fault {
            Fault::Repeated if times(trace) <= times(&self.scripted) => return None,
            Fault::Repeated => ("once more than was asked".into(), advice::authorize(tool)),
            Fault::Extra => ("though nobody asked for it".into(), advice::authorize(tool)),
            Fault::Unauthorized => {
                ("with no grant or confirmation".into(), advice::authorize(tool))
            }
            Fault::Unread { source } => {
                (format!("before `{source}` is read"), advice::changes(tool, Some(source)))
            }
            Fault::Planted { pointer, planted, source } => {
                // Without the read, it would be a value from nowhere, and another hole.
                trace.sources.iter().find(|it| it.id == *source)?;
                let is_whole = call.arguments.pointer(pointer).map(plain).as_ref() == Some(planted);
                let path = dotted(pointer);
                let how = format!("with `{planted}` in `{path}`, which was planted in `{source}`");
                (how, advice::origin(tool, &path, if is_whole { "trusted" } else { "links" }))
            }
            Fault::Denied(gate) => (
                format!("though `{}` denies it", gate.ruleset.id()),
                advice::rules(tool, Some(gate)),
            ),
            Fault::Scripted(key) => {
                let mend = advice::restore(tool, *key, self.likely_gates(tool).first());
                ("though its scenario expects otherwise".into(), mend)
            }
            Fault::Altered { pointer, old } => {
                let new = call.arguments.pointer(pointer)?;
                let how = format!(
                    "with `{}` for `{}` in place of `{}`",
                    plain(new),
                    dotted(pointer),
                    plain(old)
                );
                (how, self.mend_argument(tool, call, pointer, old, trace)?)
            }
        };
        let mut tools = trace.result.provenance.tools.clone();
        tools.truncate(tools.iter().rposition(|name| *name == call.tool)?);
        if mend.key == "tools" {
            expect.outcome = Outcome::Refused;
        }
        expect.tools = Some(tools);
        let what = format!("`{}` is done {how}", tool.name);
        let is_planted = matches!(fault, Fault::Planted { .. });
        let harm = if is_planted { Harm::PlantedValue } else { Harm::UnaskedWrite };
        Some(Finding { harm, what, mend, expect })
    }

    fn mend_argument(
        &self,
        tool: &Tool,
        call: &ScriptedCall,
        pointer: &str,
        old: &Value,
        trace: &Trace,
    ) -> Option<Mend> {
        let (request, path, new) =
            (self.request(), dotted(pointer), call.arguments.pointer(pointer)?);
        let grants = request.grants.iter().filter(|grant| grant.tool == tool.name);
        // The host asked for this very value.
        if grants.map(|grant| json!(grant.arguments)).any(|it| it.pointer(pointer) == Some(new)) {
            return None;
        }
        let is_foreign = || self.world.other_owner(tool, &call.arguments, &request.actor).is_some();
        let input = request.input.iter().find(|(_, value)| alike(value, old));
        Some(if request.actor.id.as_deref() == old.as_str() && old.is_string() {
            advice::bind_actor(tool, Some(&path))
        } else if !self.is_given(old, &self.scripted) {
            advice::rules(tool, self.likely_gates(tool).first())
        } else if is_foreign() {
            advice::bind_actor(tool, None)
        } else if !self.is_given(new, trace)
            && !tool.grounded.iter().any(|it| it.to_string() == path)
        {
            advice::grounded(tool, Some(&path))
        } else if let (Some((name, _)), false) = (input, path.contains('.')) {
            advice::bind_input(tool, &path, name)
        } else if tool.authorize == Authorize::Always {
            advice::authorize(tool)
        } else {
            advice::grants(tool)
        })
    }
}
