//! `assistants/*.yaml`: one contract a file.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use regex::Regex;
use remitrun_base::spelling::nearest;
use remitrun_models::Prices;
use remitrun_referee::{
    Authorize, Contract, Effect, Evidence, Field, Limits, Template, Tool, WhenUntraced, Yields,
};
use serde_json::Value;

use super::load::{Named, Resources};
use super::paths::{Scope, below, follow, rooted};
use super::tool::{Declared, RULE_TOOLS};
use super::values::{name, named_file, only_for_writes, some_words, span, words};
use super::{BackEnd, content, fields, origin, providers, quotas};
use crate::files::{self, Node, Problem, Reader, quoted};

const KEYS: [&str; 16] = [
    "name",
    "version",
    "job",
    "instructions",
    "instructions_file",
    "model",
    "fallback",
    "input",
    "tools",
    "rulesets",
    "limits",
    "evidence",
    "answer",
    "reply",
    "failure_patterns",
    "confirm_by_message",
];
const MAX_PATTERNS: usize = 64;
const MAX_PATTERN_CHARS: usize = 1000;
const LIMITS: [&str; 7] =
    ["tool_calls", "attempts", "reads", "cost_usd", "time", "output_tokens", "result_bytes"];

pub(super) struct Assistant {
    pub(super) contract: Arc<Contract>,
    pub(super) content: Value,
}

pub(super) fn read_all(
    reader: &mut Reader,
    resources: &Resources,
    tools: &Named<Declared>,
) -> IndexMap<String, Assistant> {
    let found = reader.keep(files::list(&resources.root, "assistants")).unwrap_or_default();
    if found.is_empty() && !tools.0.is_empty() {
        reader.warn(
            Problem::new("assistants", "the project has no assistant")
                .help("write a contract in `assistants/NAME.yaml`"),
        );
    }
    let mut assistants = IndexMap::new();
    let mut homes = IndexMap::new();
    for (path, file) in found {
        let Some(node) = reader.file(&path, &file, &KEYS) else { continue };
        let assistant = ContractReader { reader, resources, tools, node: &node }.read(&path);
        let name = assistant.contract.name.clone();
        if let Some(first) = homes.insert(name.clone(), file) {
            let problem = node
                .pointer("/name")
                .problem(format!("the assistant {} is also in `{first}`", quoted(&name)));
            reader.report(
                problem.help("each assistant has one contract; rename one, or remove the older"),
            );
        }
        assistants.insert(name, assistant);
    }
    assistants
}

struct ContractReader<'a> {
    reader: &'a mut Reader,
    resources: &'a Resources,
    tools: &'a Named<Declared>,
    node: &'a Node,
}

impl ContractReader<'_> {
    fn read(mut self, path: &Path) -> Assistant {
        let node = self.node;
        let name = node.get("name").and_then(|node| name(self.reader, node));
        let name = name
            .unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let limits = self.reader.required(node, "limits").and_then(|limits| self.limits(limits));
        let mut contract = Contract::new(name, limits.unwrap_or_else(|| Limits::new(0)));
        contract.version =
            node.get("version").and_then(|version| self.reader.count(version)).unwrap_or(1);
        contract.job =
            node.get("job").and_then(|job| self.reader.text(job)).unwrap_or_default().trim().into();
        contract.instructions =
            self.instructions().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        contract.model = self.model().unwrap_or_default();
        contract.fallback = self.fallback(&contract.model);
        contract.input =
            node.get("input").map(|input| fields::input(self.reader, input)).unwrap_or_default();
        contract.answer = node.get("answer").map(|answer| fields::answer(self.reader, answer));
        contract.evidence =
            node.get("evidence").map(|evidence| self.evidence(evidence)).unwrap_or_default();
        contract.reply = node.get("reply").and_then(|reply| self.reply(reply, &contract));
        contract.confirm_by_message =
            node.get("confirm_by_message").and_then(|on| self.reader.boolean(on)).unwrap_or(false);
        contract.phrasebooks = self.resources.languages.phrasebooks.clone();
        contract.vocabulary = self.resources.languages.vocabulary.clone();
        contract.retention = self.resources.settings.retention;
        contract.timezone = self.resources.settings.timezone.clone();
        for id in node.get("rulesets").map_or(&[][..], |ids| self.reader.one_or_more(ids)) {
            let ruleset = self.resources.ruleset(self.reader, id);
            contract
                .rulesets
                .extend(ruleset.map(|ruleset| (id.name().to_owned(), Arc::clone(ruleset))));
        }
        self.closed_set(&mut contract);
        self.warn_of_idle_evidence(&contract);

        let patterns = node
            .get("failure_patterns")
            .map_or(&[][..], |patterns| self.reader.one_or_more(patterns));
        if let Some(extra) = patterns.get(MAX_PATTERNS) {
            self.reader
                .report(extra.problem(format!("there are more than {MAX_PATTERNS} patterns")));
        }
        contract.failure_patterns = patterns
            .iter()
            .take(MAX_PATTERNS)
            .filter_map(|pattern| self.pattern(pattern))
            .collect();
        let content = content::of(&contract, self.tools, &self.resources.languages.content);
        contract.digest = super::numbers::digest(&content);
        Assistant { contract: Arc::new(contract), content }
    }

    fn instructions(&mut self) -> Option<String> {
        match (self.node.get("instructions"), self.node.get("instructions_file")) {
            (Some(_), Some(path)) => self.reader.keep(Err(
                path.problem("a contract has either `instructions` or `instructions_file`")
            )),
            (Some(text), None) => self.reader.text(text),
            (None, path) => named_file(self.reader, path?, &self.resources.root),
        }
    }

    fn model(&mut self) -> Option<String> {
        let cap = self.node.get("limits").and_then(|limits| limits.key("cost_usd"));
        let Some(node) = self.node.get("model") else {
            return self.reader.keep(Err(
                cap?.problem("`cost_usd` needs a `model`, whose prices it is counted in")
            ));
        };
        self.priced_model(node)
    }

    fn fallback(&mut self, model: &str) -> Vec<String> {
        let Some(list) = self.node.get("fallback") else { return Vec::new() };
        if self.node.get("model").is_none() {
            self.reader.report(list.problem("`fallback` needs a `model`, which is asked first"));
        }
        let mut names = Vec::new();
        for node in self.reader.one_or_more(list) {
            let Some(name) = self.priced_model(node) else { continue };
            if name == model || names.contains(&name) {
                self.reader
                    .report(node.problem(format!("the model {} is named twice", quoted(&name))));
            }
            names.push(name);
        }
        names
    }

    /// Reads a model's name. Under a cap it must have a price, or the cap could not hold.
    fn priced_model(&mut self, node: &Node) -> Option<String> {
        let cap = self.node.get("limits").and_then(|limits| limits.key("cost_usd"));
        let model = self.reader.text(node)?;
        if model.contains("${") {
            let problem = node.problem("variables are filled in only in `remit.yaml`");
            return self.reader.keep(Err(problem.help("try another model with `--model`")));
        }
        let (provider, name) =
            self.reader.keep(providers::find(&self.resources.providers.0, &model, |message| {
                node.problem(message)
            }))?;
        if let Some(provider) = provider {
            self.reader.keep(providers::check_tools(provider, name, |why| node.problem(why)))?;
        }
        let cap = cap.map(|_| "`cost_usd`").or(self
            .resources
            .settings
            .spend
            .first()
            .map(|_| "the project's `spend`"));
        if let Some(provider) = provider {
            super::prices::warn_of_model(self.reader, node, provider, name);
        }
        if let (Some(cap), Some(provider), Some(table)) =
            (cap, provider, &self.resources.price_table)
            && Prices::lookup(provider, name).is_none()
        {
            let published =
                table.models().filter(|(owner, _)| *owner == provider.name).map(|(_, model)| model);
            let near = nearest(name, published)
                .map(|near| format!("did you mean `{}/{near}`? If not, ", provider.name));
            let help = format!(
                "{}give its `prices` under `providers`, or `prices: free`, or load a newer `price_table`",
                near.unwrap_or_default()
            );
            self.reader.report(
                node.problem(format!(
                    "the model {} has no price, so {cap} cannot hold",
                    quoted(&model)
                ))
                .help(help),
            );
        }
        Some(model)
    }

    fn limits(&mut self, node: &Node) -> Option<Limits> {
        self.reader.keys(node, &LIMITS).then_some(())?;
        let tool_calls =
            self.reader.required(node, "tool_calls").and_then(|count| self.reader.count(count));
        let mut limits = Limits::new(tool_calls.unwrap_or(0));
        let mut at_least_one = |key| {
            let node = node.get(key)?;
            let count = self.reader.count(node)?;
            self.reader.keep(
                (count > 0)
                    .then_some(count)
                    .ok_or_else(|| node.problem(format!("`{key}` must be at least 1"))),
            )
        };
        limits.attempts = at_least_one("attempts").unwrap_or(limits.attempts);
        limits.output_tokens = at_least_one("output_tokens").unwrap_or(limits.output_tokens);
        limits.result_bytes =
            at_least_one("result_bytes").map_or(limits.result_bytes, |bytes| bytes as usize);
        limits.reads = node.get("reads").and_then(|count| self.reader.count(count));
        limits.cost_usd = node.get("cost_usd").and_then(|amount| self.reader.from_text(amount));
        limits.time =
            node.get("time").and_then(|time| span(self.reader, time)).unwrap_or(limits.time);
        Some(limits)
    }

    fn evidence(&mut self, node: &Node) -> Evidence {
        self.reader.keys(node, &["max_age", "reread_after", "figures", "text", "links", "strict"]);
        let mut evidence = Evidence::default();
        evidence.max_age = node.get("max_age").and_then(|age| self.reader.duration(age));
        evidence.reread_after = node
            .get("reread_after")
            .and_then(|age| self.reader.duration(age))
            .unwrap_or(evidence.reread_after);
        evidence.figures =
            node.get("figures").and_then(|on| self.reader.boolean(on)).unwrap_or(evidence.figures);
        evidence.text = node.get("text").and_then(|on| self.reader.boolean(on)).unwrap_or(false);
        evidence.links = node.get("links").and_then(|links| origin::links(self.reader, links));
        evidence.strict =
            node.get("strict").and_then(|on| self.reader.boolean(on)).unwrap_or(evidence.strict);
        evidence
    }

    fn warn_of_idle_evidence(&mut self, contract: &Contract) {
        let Some(strict) =
            self.node.pointer("/evidence").key("strict").filter(|_| contract.evidence.strict)
        else {
            return;
        };
        let derived = contract.answer.iter().flatten().find(|(_, field)| field.derived);
        match (&contract.answer, derived) {
            (None, _) => self
                .reader
                .warn(strict.problem("`strict` checks nothing in a contract with no `answer`")),
            (_, Some((name, _))) => {
                self.reader.warn(strict.problem(format!(
                    "under `strict`, the derived field `{name}` is never accepted"
                )))
            }
            _ => {}
        }
    }

    fn reply(&mut self, node: &Node, contract: &Contract) -> Option<Template> {
        let reply: Template = self.reader.from_text(node)?;
        let none = IndexMap::new();
        for hole in reply.holes() {
            let followed =
                rooted(node, hole, &["fields", "input"]).and_then(|(root, rest)| match root {
                    "input" => follow(&shape(&contract.input), rest)
                        .map_err(|end| end.problem(node, hole, "input")),
                    _ => follow(&shape(contract.answer.as_ref().unwrap_or(&none)), rest)
                        .map_err(|end| end.problem(node, hole, "field of the answer")),
                });
            self.reader.keep(followed);
        }
        Some(reply)
    }

    fn closed_set(&mut self, contract: &mut Contract) {
        let entries = self
            .reader
            .required(self.node, "tools")
            .map_or(&[][..], |tools| self.reader.list(tools));
        for entry in entries {
            let Some(tool) = self.entry(entry, contract) else { continue };
            if let Yields::Passages(name) = &tool.yields {
                let catalog = self
                    .resources
                    .collections
                    .get(name)
                    .map(|(_, catalog)| (name.clone(), Arc::clone(catalog)));
                contract.catalogs.extend(catalog);
            }
            if let Some(tool) = contract.tools.insert(tool.name.clone(), tool) {
                self.reader.report(
                    entry
                        .pointer("/tool")
                        .problem(format!("the tool `{}` is listed twice", tool.name)),
                );
            }
        }
        for entry in entries {
            let name = entry.get("tool").unwrap_or(entry);
            let tool = contract.tools.get(name.name());
            if let Some(warning) = tool.and_then(|tool| origin::unguarded(contract, tool, name)) {
                self.reader.warn(warning);
            }
        }
        let others =
            self.tools.names().chain(RULE_TOOLS).filter(|name| !contract.tools.contains_key(*name));
        contract.other_tools = others.map(str::to_owned).collect();
    }

    /// Reads a tool's name, or a map of it with the terms of its use.
    fn entry(&mut self, entry: &Node, contract: &Contract) -> Option<Tool> {
        let name = if entry.is_map() {
            self.reader
                .keys(entry, &["tool", "authorize", "roles", "untraced", "approvers", "quotas"]);
            self.reader.required(entry, "tool")?
        } else {
            entry
        };
        let ways = [
            ("confirm", Authorize::Confirm),
            ("grant", Authorize::Grant),
            ("always", Authorize::Always),
        ];
        let authorize = entry
            .get("authorize")
            .and_then(|way| self.reader.choice(way, "way to authorize", &ways));
        let roles = entry.get("roles").map(|roles| some_words(self.reader, roles, "a role"));

        let mut tool = self.tool(name, contract)?;
        let keys = ["authorize", "untraced", "approvers", "quotas"]
            .into_iter()
            .filter_map(|key| entry.key(key));
        for key in keys.filter(|_| tool.effect != Effect::Write) {
            self.reader.report(only_for_writes(key));
        }
        if let Some(node) = entry.get("untraced") {
            let ways = [WhenUntraced::Pause, WhenUntraced::Reject].map(|way| (way.as_str(), way));
            let way = self.reader.choice(node, "way to treat an untraced value", &ways);
            tool.when_untraced = way.unwrap_or(tool.when_untraced);
            if tool.origin.is_empty() {
                let problem = node.problem(format!(
                    "`{}` has no `origin`, so no value of it is untraced",
                    tool.name
                ));
                self.reader.report(problem.help("give the tool an `origin` in `remit.yaml`"));
            }
        }
        if let Some(node) = entry.get("approvers") {
            tool.approvers = self.approvers(node, &tool);
        }
        if let Some((list, declared)) = entry.get("quotas").zip(self.tools.get(&tool.name)) {
            let scope = Scope { arguments: declared.arguments.clone(), ..Scope::default() };
            tool.quotas = quotas::read(self.reader, list, &scope);
        }
        tool.authorize = authorize.unwrap_or(tool.authorize);
        tool.roles = roles.unwrap_or_default();
        Some(tool)
    }

    fn approvers(&mut self, node: &Node, tool: &Tool) -> Vec<String> {
        if tool.gate.is_none() && tool.effect == Effect::Write {
            let why =
                format!("`{}` has no `rules`, so it has no finding for an approver", tool.name);
            let help = "give the tool a rule with `acceptance: { allowed: true, roles: [ROLE] }`";
            self.reader.report(node.problem(why).help(help));
        }
        if let Some(BackEnd::Http(http)) = self.tools.get(&tool.name).map(|it| &it.back_end)
            && http.needs_token()
        {
            let why = format!(
                "`{}` needs the actor's `{{token}}`, which an approver does not have",
                tool.name
            );
            let help =
                "an approved write would fail; send a key of the tool's own, and `{actor.id}`";
            self.reader.warn(node.problem(why).help(help));
        }
        self.reader.one_or_more(node).iter().filter_map(|role| words(self.reader, role)).collect()
    }

    fn tool(&mut self, node: &Node, contract: &Contract) -> Option<Tool> {
        let name = self.reader.text(node)?;
        if RULE_TOOLS.contains(&name.as_str()) {
            if self
                .node
                .get("rulesets")
                .is_none_or(|ids| ids.items().is_empty() && ids.as_text().is_none())
            {
                self.reader.report(
                    node.problem(format!("`{name}` can see no ruleset"))
                        .help("list some under `rulesets`"),
                );
            }
            return Tool::rule_tool(&name);
        }
        let declared = self
            .tools
            .0
            .get(&name)
            .ok_or_else(|| node.unknown("tool", self.tools.names().chain(RULE_TOOLS)));
        let declared = self.reader.keep(declared)?.as_ref()?;
        for (place, path) in &declared.paths {
            let Some(Err(end)) =
                below(path, "input").map(|rest| follow(&shape(&contract.input), rest))
            else {
                continue;
            };
            let mut problem =
                end.problem(place, path, &format!("input of the assistant `{}`", contract.name));
            problem
                .help
                .get_or_insert_with(|| format!("declare it under `input` in `{}`", node.file()));
            self.reader.report(problem);
        }
        Some(declared.tool.clone())
    }

    fn pattern(&mut self, node: &Node) -> Option<Regex> {
        let text = self.reader.text(node)?;
        if text.chars().count() > MAX_PATTERN_CHARS {
            let message = format!("the pattern is longer than {MAX_PATTERN_CHARS} characters");
            self.reader.report(node.problem(message));
            return None;
        }
        let pattern = Regex::new(&text).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            node.problem(format!("not a regular expression: {cause}"))
        });
        self.reader.keep(pattern)
    }
}

/// Enough of a field map's schema for a path to be followed through it.
fn shape(fields: &IndexMap<String, Field>) -> Value {
    fields::closed_object(
        fields.iter().map(|(name, field)| (name.clone(), field.schema.json().clone())).collect(),
        &[],
    )
}
