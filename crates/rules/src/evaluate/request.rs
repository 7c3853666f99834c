//! What to evaluate.

use serde_json::Value;

use super::{PLACES, Resolution, ResolutionKind};
use crate::expr::{List, Val};
use crate::problem::BadRequest;

/// How deep `data`, `original`, `actor` and `ctx` may nest in a request that comes as JSON.
pub(crate) const MAX_VALUE_DEPTH: usize = 64;

/// A request made of borrowed parts. Only what the rules read is ever looked at.
///
/// ```
/// use remitrun_rules::{Request, Ruleset};
/// use serde_json::json;
///
/// let rules = Ruleset::from_yaml(r#"
/// ruleCascade: "1.0.0"
/// kind: RuleSet
/// metadata: { id: shop, version: "1.0.0", title: Refunds }
/// scope: [{ level: organization, id: shop }]
/// entities: { Refund: { schema: { $ref: "shop.json#/Refund" } } }
/// rules:
///   - id: refund.cap
///     kind: validation
///     target: { entity: Refund }
///     operations: [create]
///     assert: { expr: "data.amount <= 100" }
///     severity: error
///     finding: { code: REF-1, message: cap }
/// messages: { en: { cap: That is too much. } }
/// "#).unwrap();
/// let data = json!({ "amount": 250 });
/// let evaluation = rules.judge(&Request::new("Refund", "create").data(&data));
/// assert_eq!(evaluation.findings[0].code, "REF-1");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Request<'a> {
    pub(super) entity: Val<'a>,
    pub(super) operation: Val<'a>,
    pub(super) data: Val<'a>,
    pub(super) original: Val<'a>,
    pub(super) actor: Val<'a>,
    pub(super) ctx: Val<'a>,
    pub(super) trigger: Val<'a>,
    pub(super) locale: Val<'a>,
    pub(super) view: Val<'a>,
    resolutions: Vec<Resolved<'a>>,
}

#[derive(Clone, Debug)]
struct Resolved<'a> {
    rule: Val<'a>,
    kind: ResolutionKind,
    justified: bool,
    /// The roles of whoever gave it, if that was not the actor.
    roles: Option<&'a [String]>,
}

impl<'a> Request<'a> {
    /// A request with empty `data`, `actor` and `ctx`, and no `original`.
    pub fn new(entity: &'a str, operation: &'a str) -> Self {
        Self {
            entity: Val::Text(entity),
            operation: Val::Text(operation),
            data: Val::empty_object(),
            original: Val::Null,
            actor: Val::empty_object(),
            ctx: Val::empty_object(),
            trigger: Val::Null,
            locale: Val::Null,
            view: Val::Null,
            resolutions: Vec::new(),
        }
    }

    /// The entity as it would be after the operation.
    pub fn data(self, data: &'a Value) -> Self {
        Self { data: data.into(), ..self }
    }

    /// The entity as it is stored.
    pub fn original(self, original: &'a Value) -> Self {
        Self { original: original.into(), ..self }
    }

    /// Who asks: `{id, roles, …}`.
    pub fn actor(self, actor: &'a Value) -> Self {
        Self { actor: actor.into(), ..self }
    }

    /// Whatever else the rules may read.
    pub fn ctx(self, ctx: &'a Value) -> Self {
        Self { ctx: ctx.into(), ..self }
    }

    /// The language of the findings' messages.
    pub fn locale(self, locale: Option<&'a str>) -> Self {
        Self { locale: locale.map_or(Val::Null, Val::Text), ..self }
    }

    /// Leaves out the rules of other pages, screens, sections and components.
    pub fn view(self, view: &'a Value) -> Self {
        Self { view: view.into(), ..self }
    }

    /// Adds resolutions. Unlike in a JSON request, a blank justification counts as none.
    pub fn resolutions(self, resolutions: &'a [Resolution]) -> Self {
        self.resolved(resolutions, None)
    }

    /// Adds the resolutions of someone other than the actor. Their roles entitle them to accept a
    /// risk, and no rule sees them.
    pub fn resolutions_by(self, roles: &'a [String], resolutions: &'a [Resolution]) -> Self {
        self.resolved(resolutions, Some(roles))
    }

    fn resolved(mut self, resolutions: &'a [Resolution], roles: Option<&'a [String]>) -> Self {
        self.resolutions.extend(resolutions.iter().map(|given| Resolved {
            rule: Val::Text(&given.rule),
            kind: given.kind,
            justified: given.justification.as_ref().is_some_and(|text| !text.trim().is_empty()),
            roles,
        }));
        self
    }

    /// Whether the last such resolution, if there is one, has a justification, and whether it comes
    /// from someone with one of these roles. With none listed, anyone will do.
    pub(super) fn resolution(
        &self,
        rule: &str,
        kind: ResolutionKind,
        roles: &[String],
    ) -> Option<(bool, bool)> {
        let found =
            self.resolutions.iter().rfind(|it| it.kind == kind && it.rule.as_text() == Some(rule));
        found.map(|it| {
            let is_held = |role: &String| {
                it.roles.map_or_else(|| self.has_role(role), |held| held.contains(role))
            };
            (it.justified, roles.is_empty() || roles.iter().any(is_held))
        })
    }

    fn has_role(&self, role: &str) -> bool {
        let roles = self.actor.member("roles").elements();
        roles.is_ok_and(|roles| roles.iter().any(|held| held.as_text() == Some(role)))
    }

    /// Reads the format's request, refusing any other shape.
    pub(crate) fn read(request: &Val<'a>) -> Result<Self, BadRequest> {
        if !matches!(request, Val::Object(_)) {
            return Err(wrong("request", "an object"));
        }
        let or_empty = |value: Val<'a>| if value.is_null() { Val::empty_object() } else { value };
        let (actor, view) = (bounded(request, "actor")?, optional(request, "view", "object")?);
        if list(&actor, "roles")?.iter().any(|role| role.as_text().is_none()) {
            return Err(wrong("roles", "a list of strings"));
        }
        for place in PLACES.iter().filter(|_| !view.is_null()) {
            optional(&view, place, "string")?;
        }
        Ok(Self {
            entity: required_text(request, "entity")?,
            operation: required_text(request, "operation")?,
            data: or_empty(bounded(request, "data")?),
            original: bounded(request, "original")?,
            actor: or_empty(actor),
            ctx: or_empty(bounded(request, "ctx")?),
            trigger: optional(request, "trigger", "string")?,
            locale: optional(request, "locale", "string")?,
            view,
            resolutions: read_resolutions(request)?,
        })
    }
}

fn read_resolutions<'a>(request: &Val<'a>) -> Result<Vec<Resolved<'a>>, BadRequest> {
    let mut resolutions = Vec::new();
    for given in list(request, "resolutions")?.iter() {
        let rule = required_text(&given, "rule")?;
        let justification = optional(&given, "justification", "string")?;
        let kind = match required_text(&given, "type")?.as_text() {
            Some("acknowledge") => ResolutionKind::Acknowledge,
            Some("accept-risk") => ResolutionKind::AcceptRisk,
            _ => continue,
        };
        let justified = justification.as_text().is_some_and(|text| !text.is_empty());
        resolutions.push(Resolved { rule, kind, justified, roles: None });
    }
    Ok(resolutions)
}

fn wrong(name: &str, wanted: &str) -> BadRequest {
    BadRequest(format!("`{name}` must be {wanted}"))
}

fn optional<'a>(parent: &Val<'a>, name: &str, wanted: &str) -> Result<Val<'a>, BadRequest> {
    let value = parent.member(name);
    if value.is_null() || value.type_name() == wanted {
        return Ok(value);
    }
    Err(wrong(name, &format!("of type {wanted}, not {}", value.type_name())))
}

fn required_text<'a>(parent: &Val<'a>, name: &str) -> Result<Val<'a>, BadRequest> {
    Some(parent.member(name))
        .filter(|it| it.as_text().is_some())
        .ok_or_else(|| wrong(name, "a string"))
}

fn list<'a>(parent: &Val<'a>, name: &str) -> Result<List<'a>, BadRequest> {
    parent.member(name).elements().map_err(|_| wrong(name, "a list"))
}

fn bounded<'a>(request: &Val<'a>, name: &str) -> Result<Val<'a>, BadRequest> {
    let value = optional(request, name, "object")?;
    if value.deeper_than(MAX_VALUE_DEPTH) {
        return Err(wrong(name, &format!("at most {MAX_VALUE_DEPTH} levels deep")));
    }
    Ok(value)
}
