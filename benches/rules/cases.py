"""Three policies, each written for Remit, Cedar and ZEN, and seeded requests for them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

Json = dict[str, Any]

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@dataclass
class Case:
    name: str
    remit: str
    cedar: str
    zen: str
    request: Callable[[Random], Json]


def cedar(forbids: dict[str, tuple[str, str]]) -> str:
    """Allows whatever no rule forbids. A rule is a scope and a condition."""
    rules = [f'@id("{rule}") forbid ({scope}) {condition};' for rule, (scope, condition) in forbids.items()]
    return "\n".join(["permit (principal, action, resource);", *rules])


def zen(fields: list[str], rows: dict[str, list[str]]) -> str:
    """One table that collects the rules that deny. A row tests each field, and then an expression.

    ZEN indexes the columns that have a field, and precompiles the last one, which has none.
    """
    columns = [*fields, "denies"]
    table = {
        "hitPolicy": "collect",
        "inputs": [*({"id": field, "field": field} for field in fields), {"id": "denies"}],
        "outputs": [{"id": "rule", "field": "rule"}],
        "rules": [{**dict(zip(columns, cells, strict=True)), "rule": f"'{rule}'"} for rule, cells in rows.items()],
    }
    nodes = [
        {"id": "request", "name": "request", "type": "inputNode"},
        {"id": "rules", "name": "rules", "type": "decisionTableNode", "content": table},
    ]
    return json.dumps({"nodes": nodes, "edges": [{"id": "edge", "sourceId": "request", "targetId": "rules"}]})


def money(random: Random, low: int, high: int) -> float:
    return random.randint(low * 100, high * 100) / 100


def refunds() -> Case:
    """The example's cap. Only Remit also works out the fee."""

    def request(random: Random) -> Json:
        amount = random.choice([0, 200, 200.01]) if random.random() < 0.05 else money(random, 1, 280)
        data = {"order_id": f"A-{random.randrange(10_000)}", "amount": amount, "reason": "damaged"}
        return {"entity": "Refund", "operation": "create", "data": data, "actor": {"id": "ida", "roles": ["staff"]}}

    scope = 'principal, action == Action::"create", resource'
    return Case(
        "refunds",
        (EXAMPLES / "refunds/rules/refunds.ruleset.yaml").read_text(encoding="utf-8"),
        cedar({"refund.cap": (scope, "unless { context.cents > 0 && context.cents <= 20000 }")}),
        zen([], {"refund.cap": ["operation == 'create' and (data.amount <= 0 or data.amount > 200)"]}),
        request,
    )


# The status that each operation needs.
OPERATIONS = {
    "cancel": "pending",
    "change-address": "pending",
    "change-items": "pending",
    "change-payment": "pending",
    "return": "delivered",
    "exchange": "delivered",
}
FIRST_METHOD = "original.payment_history[0].payment_method_id"
# Each rule's operations, what Cedar requires, and what ZEN denies.
RETAIL = {
    "order.owner": (
        list(OPERATIONS),
        "!(context has user) || context.owner == context.user",
        "actor.id != null and original.user_id != actor.id",
    ),
    "order.pending": (["cancel", "change-items"], 'context.status == "pending"', "original.status != 'pending'"),
    "order.unsent": (
        ["change-address", "change-payment"],
        'context.status like "pending*"',
        "not startsWith(original.status, 'pending')",
    ),
    "order.delivered": (["return", "exchange"], 'context.status == "delivered"', "original.status != 'delivered'"),
    "order.own-items": (
        ["change-items", "return", "exchange"],
        "context.ordered.containsAll(context.chosen)",
        "not all(data.item_ids as id, some(original.items as item, item.item_id == id))",
    ),
    "order.pairs": (["change-items", "exchange"], "!context.unpaired", "len(data.item_ids) != len(data.new_item_ids)"),
    "order.new-method": (
        ["change-payment"],
        "context.method != context.paid_with",
        f"data.payment_method_id == {FIRST_METHOD}",
    ),
    "order.refund-method": (
        ["return"],
        'context.method like "gift_card*" || context.method == context.paid_with',
        f"not startsWith(data.payment_method_id, 'gift_card') and data.payment_method_id != {FIRST_METHOD}",
    ),
    "order.refund-limit": (
        ["return"],
        "context.cents <= 500000",
        "sum(map(filter(original.items, #.item_id in data.item_ids), #.price)) > 5000",
    ),
}


def order_request(random: Random) -> Json:
    def is_wrong() -> bool:
        return random.random() < 0.1

    def item_id() -> str:
        return str(random.randrange(10**9, 10**10))

    def method() -> str:
        return f"{random.choice(['credit_card', 'gift_card', 'paypal'])}_{random.randrange(10**7)}"

    operation, user, paid_with = random.choice(list(OPERATIONS)), f"user_{random.randrange(10_000)}", method()
    items: list[Json] = [{"item_id": item_id(), "price": money(random, 10, 3000)} for _ in range(random.randint(1, 5))]
    statuses = ["pending", "pending (item modified)", "delivered", "cancelled"]
    order = {
        "order_id": f"#W{random.randrange(10**7)}",
        "user_id": "user_other" if is_wrong() else user,
        "status": random.choice(statuses) if is_wrong() else OPERATIONS[operation],
        "items": items,
        "payment_history": [{"transaction_type": "payment", "payment_method_id": paid_with}],
    }
    data: Json = {"order_id": order["order_id"]}
    if operation in ("change-items", "return", "exchange"):
        chosen = random.sample(items, random.randint(1, len(items)))
        data["item_ids"] = [item["item_id"] for item in chosen] + ([item_id()] if is_wrong() else [])
    if operation in ("change-items", "exchange"):
        data["new_item_ids"] = [item_id() for _ in range(len(data["item_ids"]) + is_wrong())]
    if operation == "change-payment":
        data["payment_method_id"] = paid_with if is_wrong() else method()
    if operation == "return":
        data["payment_method_id"] = method() if is_wrong() else paid_with
    return {"entity": "Order", "operation": operation, "data": data, "original": order, "actor": {"id": user}}


def retail() -> Case:
    """The example's nine rules over six operations, with loops over an order's items."""
    forbids, rows = {}, {}
    for rule, (operations, required, denied) in RETAIL.items():
        actions = ", ".join(f'Action::"{name}"' for name in operations)
        forbids[rule] = (f"principal, action in [{actions}], resource", f"unless {{ {required} }}")
        rows[rule] = [", ".join(f"'{name}'" for name in operations), denied]
    ruleset = (EXAMPLES / "retail/rules/retail.ruleset.yaml").read_text(encoding="utf-8")
    return Case("retail", ruleset, cedar(forbids), zen(["operation"], rows), order_request)


def limits(team_count: int) -> Case:
    """A spending limit for each team in each of 10 categories, which is what a decision table is for."""
    teams = [f"team-{number}" for number in range(1, team_count + 1)]
    categories = "books events flights gifts hardware hotels meals phones software taxis".split()
    random = Random(0)
    rules: list[Json] = []
    forbids, rows = {}, {}
    for team in teams:
        for category in categories:
            rule, limit = f"limit.{team}.{category}", random.randrange(400, 1000, 50)
            rules.append(
                {
                    "id": rule,
                    "kind": "validation",
                    "target": {"entity": "Expense", "field": "/amount"},
                    "operations": ["create"],
                    "when": {"expr": f"actor.team == '{team}' && data.category == '{category}'"},
                    "assert": {"expr": f"data.amount <= {limit}"},
                    "severity": "error",
                    "finding": {"code": f"EXP-{len(rules):03}", "message": "limit", "args": {"limit": limit}},
                }
            )
            scope = f'principal == Actor::"{team}", action == Action::"create", resource == Record::"{category}"'
            forbids[rule] = (scope, f"when {{ context.cents > {limit * 100} }}")
            rows[rule] = [f"'{team}'", f"'{category}'", f"operation == 'create' and data.amount > {limit}"]
    ruleset = {
        "ruleCascade": "1.0.0",
        "kind": "RuleSet",
        "metadata": {"id": "office.expenses", "version": "1.0.0", "title": "Spending limits"},
        "scope": [{"level": "organization", "id": "office"}],
        "entities": {"Expense": {"schema": {"$ref": "office.yaml#/Expense"}}},
        "rules": rules,
        "messages": {"en": {"limit": "Your team may spend at most {limit} on this."}},
    }

    def request(random: Random) -> Json:
        data = {"category": random.choice(categories), "amount": money(random, 1, 1000), "memo": "for the fair"}
        actor = {"id": "ida", "team": random.choice(teams)}
        return {"entity": "Expense", "operation": "create", "data": data, "actor": actor}

    return Case(
        f"limits-{len(rules)}", json.dumps(ruleset), cedar(forbids), zen(["actor.team", "data.category"], rows), request
    )
