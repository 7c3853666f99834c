//! A compiled ruleset.

use indexmap::IndexSet;
use serde_json::Value;

use crate::channel::Channel;
use crate::evaluate::{Evaluation, Program, Request};
use crate::expr::{Operators, Precision};
use crate::json::{self, MAX_NESTING, View, object};
use crate::problem::{BadRequest, Problem, quoted};
use remitrun_base::spelling::suggestion;

/// The version of the format, and of its bundles, that this crate writes.
pub(crate) const FORMAT: &str = "1.0.0";

/// Rules that are compiled once and can then be evaluated from any thread.
#[derive(Debug)]
pub struct Ruleset {
    /// The server's side, or else the only one held.
    main: Side,
    /// The client's side, if both are held.
    other: Option<Side>,
    /// A manifest does not name the entities that have no rule.
    pub(crate) declared_entities: Vec<String>,
    operators: Operators,
}

#[derive(Debug)]
struct Side {
    channel: Channel,
    manifest: Value,
    program: Program,
}

impl Side {
    fn read(manifest: Value, channel: Channel, code: &'static str) -> Result<Self, Problem> {
        let invalid = |why: String| Problem::new(code, "", why);
        if let Some(name) =
            ["id", "version", "checksum"].iter().find(|name| !manifest[name].is_string())
        {
            return Err(invalid(format!("the {} manifest has no `{name}`", channel.name())));
        }
        if manifest["channel"] != channel.name() || !manifest["rules"].is_array() {
            return Err(invalid(format!(
                "the {} manifest lacks its `channel` or `rules`",
                channel.name()
            )));
        }
        let program = Program::read(&manifest, channel).map_err(invalid)?;
        Ok(Self { channel, manifest, program })
    }
}

fn bounded(value: &Value, code: &'static str) -> Result<(), Problem> {
    if json::deeper_than(value, MAX_NESTING) {
        Err(Problem::new(code, "", json::too_deep()))
    } else {
        Ok(())
    }
}

impl Ruleset {
    /// Reads a bundle. Its checksum cannot be recomputed, so take bundles only from a trusted place.
    pub fn from_bundle(bundle: &Value) -> Result<Self, Problem> {
        if !bundle["ruleCascadeBundle"].text().starts_with("1.") {
            let message = "`ruleCascadeBundle` must be a version that starts with `1.`";
            return Err(Problem::new("BUNDLE_UNSUPPORTED", "/ruleCascadeBundle", message));
        }
        bounded(bundle, "BUNDLE_INVALID")?;
        let manifests = &bundle["manifests"];
        Self::from_manifests(manifests["server"].clone(), manifests["client"].clone())
    }

    /// Reads a lone manifest, of either channel.
    pub fn from_manifest(manifest: &Value) -> Result<Self, Problem> {
        bounded(manifest, "MANIFEST_INVALID")?;
        let channel = Channel::named(manifest["channel"].text()).unwrap_or(Channel::Server);
        Ok(Self::of(Side::read(manifest.clone(), channel, "MANIFEST_INVALID")?, None))
    }

    pub(crate) fn from_manifests(server: Value, client: Value) -> Result<Self, Problem> {
        let server = Side::read(server, Channel::Server, "BUNDLE_INVALID")?;
        Ok(Self::of(server, Some(Side::read(client, Channel::Client, "BUNDLE_INVALID")?)))
    }

    fn of(main: Side, other: Option<Side>) -> Self {
        Self { main, other, declared_entities: Vec::new(), operators: Operators::REMIT }
    }

    /// Chooses the `x-` operators that its rules may call. Remit's three are the default.
    #[must_use]
    pub fn with_operators(self, operators: Operators) -> Self {
        Self { operators, ..self }
    }

    /// Such as `acme.payments.transfer`.
    pub fn id(&self) -> &str {
        self.main.manifest["id"].text()
    }

    /// Such as `1.2.0`.
    pub fn version(&self) -> &str {
        self.main.manifest["version"].text()
    }

    /// `sha256:` and the digest of the resolved rules.
    pub fn checksum(&self) -> &str {
        self.main.manifest["checksum"].text()
    }

    /// The server's channel, unless only a client manifest is held.
    pub fn default_channel(&self) -> Channel {
        self.main.channel
    }

    fn sides(&self) -> impl Iterator<Item = &Side> {
        self.other.iter().chain([&self.main])
    }

    fn side(&self, channel: Channel) -> Option<&Side> {
        self.sides().find(|side| side.channel == channel)
    }

    pub(crate) fn program(&self, channel: Channel) -> Option<&Program> {
        self.side(channel).map(|side| &side.program)
    }

    /// The server's manifest, or else the only one held.
    pub(crate) fn main_manifest(&self) -> &Value {
        &self.main.manifest
    }

    /// `None` only for a ruleset that was read from the other channel's manifest.
    pub fn manifest(&self, channel: Channel) -> Option<&Value> {
        self.side(channel).map(|side| &side.manifest)
    }

    /// Both manifests as one document. `None` for a ruleset that was read from a lone manifest.
    pub fn bundle(&self) -> Option<Value> {
        let client = self.other.as_ref()?.manifest.clone();
        Some(object([
            ("ruleCascadeBundle", FORMAT.into()),
            ("id", self.id().into()),
            ("version", self.version().into()),
            ("checksum", self.checksum().into()),
            ("manifests", object([("server", self.main.manifest.clone()), ("client", client)])),
        ]))
    }

    /// The custom operators that its rules reach and cannot call, sorted.
    pub fn missing_operators(&self) -> Vec<&str> {
        let reached = self.sides().flat_map(|side| side.manifest["operators"].texts());
        let mut missing: Vec<_> = reached.filter(|name| !self.operators.provides(name)).collect();
        missing.sort_unstable();
        missing.dedup();
        missing
    }

    pub(crate) fn rules(&self) -> &[Value] {
        self.main.manifest["rules"].items()
    }

    /// The entities that it declares or has rules for.
    pub fn entities(&self) -> Vec<&str> {
        let declared = self.declared_entities.iter().map(String::as_str);
        let typed = self.main.manifest["fieldTypes"].members().map(|(name, _)| name.as_str());
        let targeted = self.rules().iter().filter_map(|rule| rule["target"]["entity"].as_str());
        declared.chain(typed).chain(targeted).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// The enabled rules that can apply to the entity, on either channel.
    pub(crate) fn rules_of(&self, entity: &str) -> impl Iterator<Item = &Value> {
        self.rules()
            .iter()
            .filter(move |rule| rule["enabled"] != false && self.is_for(rule, entity))
    }

    pub(crate) fn is_for(&self, rule: &Value, entity: &str) -> bool {
        let (target, types) = (&rule["target"], &self.main.manifest["fieldTypes"][entity]);
        target["entity"].as_str().is_none_or(|named| named == entity)
            && target.get("type").is_none_or(|name| types.members().any(|(_, bound)| bound == name))
    }

    /// The operations for which the server evaluates at least one rule of the entity.
    pub fn operations(&self, entity: &str) -> Vec<&str> {
        let known = self.entities().contains(&entity);
        let runs = |rule: &&Value| {
            known && self.main.channel.runs(rule) && !rule["kind"].text().starts_with("x-")
        };
        let listed = self.rules_of(entity).filter(runs).flat_map(|rule| rule["operations"].texts());
        listed.collect::<IndexSet<_>>().into_iter().collect()
    }

    pub(crate) fn knows_entity(&self, entity: &str) -> Result<(), BadRequest> {
        known(entity, &self.entities(), || format!("`{}` has no entity `{entity:.80}`", self.id()))
    }

    /// Refuses an entity or operation that selects no rule, which the format would allow.
    pub fn knows(&self, entity: &str, operation: &str) -> Result<(), BadRequest> {
        self.knows_entity(entity)?;
        known(operation, &self.operations(entity), || {
            format!("`{}` has no rule for the operation `{operation:.80}` of `{entity}`", self.id())
        })
    }

    /// Evaluates the format's JSON request on the [default channel](Self::default_channel).
    ///
    /// As the format says, an unknown entity or operation is allowed: ask [`knows`](Self::knows).
    pub fn evaluate(&self, request: &Value) -> Result<Evaluation, BadRequest> {
        self.evaluate_on(self.main.channel, request)
    }

    /// Evaluates the format's JSON request on one channel.
    pub fn evaluate_on(&self, channel: Channel, request: &Value) -> Result<Evaluation, BadRequest> {
        let program = self.program(channel).ok_or_else(|| self.lacks(channel))?;
        Ok(program.run(&Request::read(&request.into())?, self.operators))
    }

    pub(crate) fn lacks(&self, channel: Channel) -> BadRequest {
        BadRequest(format!("no {} manifest of `{}` is held", channel.name(), self.id()))
    }

    /// Evaluates borrowed parts on the default channel. The cost does not grow with unread data.
    ///
    /// Unlike [`evaluate`](Self::evaluate), it does not round a number of more than 15 digits.
    pub fn judge(&self, request: &Request) -> Evaluation {
        self.main.program.run_with(Precision::Exact, request, self.operators)
    }
}

pub(crate) fn known(
    name: &str,
    names: &[&str],
    lack: impl Fn() -> String,
) -> Result<(), BadRequest> {
    if names.contains(&name) {
        return Ok(());
    }
    Err(BadRequest(match suggestion(name, names) {
        Some(advice) => format!("{}; {advice}", lack()),
        None if names.is_empty() => lack(),
        None => format!("{}; it has {}", lack(), quoted(names.iter().take(20))),
    }))
}
