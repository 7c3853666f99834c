//! Cedar, with its policies parsed once and no schema to check a request against.
//!
//! A request is built from just the fields that the policies read, and not by Cedar's JSON reader.

use bench_common::{Engine, Outcome};
use cedar_policy::{
    Authorizer, Context, Decision, Entities, EntityId, EntityTypeName, EntityUid, PolicySet,
    Request, Response, RestrictedExpression as Fact,
};
use serde_json::Value;

pub struct Cedar {
    authorizer: Authorizer,
    policies: PolicySet,
    entities: Entities,
    principal: EntityTypeName,
    action: EntityTypeName,
    resource: EntityTypeName,
}

impl Cedar {
    pub fn new(text: &str) -> Outcome<Self> {
        Ok(Self {
            authorizer: Authorizer::new(),
            policies: text.parse()?,
            entities: Entities::empty(),
            principal: "Actor".parse()?,
            action: "Action".parse()?,
            resource: "Record".parse()?,
        })
    }
}

impl Engine for Cedar {
    type Request<'a> = Request;
    type Answer = Response;

    fn request(&self, json: &Value) -> Outcome<Request> {
        let (data, actor) = (&json["data"], &json["actor"]);
        let amount = || vec![("cents", Fact::new_long(cents(&data["amount"])))];
        let (principal, resource, facts) = match text(&json["entity"]) {
            "Refund" => (&actor["id"], &data["order_id"], amount()),
            "Expense" => (&actor["team"], &data["category"], amount()),
            _ => (&actor["id"], &data["order_id"], order_facts(json)),
        };
        let uid = |kind: &EntityTypeName, id| {
            EntityUid::from_type_name_and_id(kind.clone(), EntityId::new(text(id)))
        };
        Ok(Request::new(
            uid(&self.principal, principal),
            uid(&self.action, &json["operation"]),
            uid(&self.resource, resource),
            Context::from_pairs(facts.into_iter().map(|(name, fact)| (name.into(), fact)))?,
            None,
        )?)
    }

    fn decide(&self, request: &Request) -> Outcome<Response> {
        Ok(self.authorizer.is_authorized(request, &self.policies, &self.entities))
    }

    fn verdict(&self, answer: Response) -> Outcome<(bool, Vec<String>)> {
        if let Some(error) = answer.diagnostics().errors().next() {
            return Err(error.to_string().into());
        }
        // The one `permit` has no id, so only the `forbid`s are listed.
        let fired =
            answer.diagnostics().reason().filter_map(|it| self.policies.annotation(it, "id"));
        Ok((answer.decision() == Decision::Allow, fired.map(String::from).collect()))
    }
}

/// Cedar has no loops and cannot count, so its host works out the counts and the sum.
fn order_facts(json: &Value) -> Vec<(&'static str, Fact)> {
    let (data, order) = (&json["data"], &json["original"]);
    let string = |value: &Value| Fact::new_string(text(value).into());
    let mut facts =
        vec![("owner", string(&order["user_id"])), ("status", string(&order["status"]))];
    if let Some(user) = json["actor"].get("id") {
        facts.push(("user", string(user)));
    }
    if let Some(method) = data.get("payment_method_id") {
        facts.push(("method", string(method)));
        facts.push(("paid_with", string(&order["payment_history"][0]["payment_method_id"])));
    }
    let (ordered, chosen) = (list(&order["items"]), list(&data["item_ids"]));
    if !chosen.is_empty() {
        facts.push(("ordered", Fact::new_set(ordered.iter().map(|it| string(&it["item_id"])))));
        facts.push(("chosen", Fact::new_set(chosen.iter().map(string))));
    }
    if let Some(new) = data.get("new_item_ids") {
        facts.push(("unpaired", Fact::new_bool(list(new).len() != chosen.len())));
    }
    if json["operation"] == "return" {
        let returned = ordered.iter().filter(|item| chosen.contains(&item["item_id"]));
        facts.push(("cents", Fact::new_long(returned.map(|item| cents(&item["price"])).sum())));
    }
    facts
}

/// Whole numbers are the only ones that Cedar has without an extension.
fn cents(amount: &Value) -> i64 {
    (amount.as_f64().unwrap_or_default() * 100.0).round() as i64
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
