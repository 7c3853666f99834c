ruleCascade: "1.0.0"
kind: RuleSet
metadata: { id: shop.refunds, version: "1.0.0", title: Refunds }
scope: [{ level: organization, id: shop }]

entities:
  Refund: { schema: { $ref: "shop.yaml#/Refund" } }

params:
  cap: { type: number, default: 200 }

rules:
  - id: refund.cap
    kind: validation
    target: { entity: Refund, field: /amount }
    operations: [create]
    assert: { expr: "data.amount > 0 && data.amount <= params.cap" }
    severity: error
    acceptance: { allowed: true, roles: [manager] }
    finding: { code: REF-001, message: cap, args: { cap: { expr: params.cap } } }

  # The model never works out the fee.
  - id: refund.fee
    kind: compute
    target: { entity: Refund }
    operations: [create]
    assign: [{ field: /fee, value: { expr: "round(data.amount * 0.02, 2)" }, mode: always }]

messages:
  en:
    cap: "A refund is above 0 and at most {cap}."

tests:
  - name: the cap itself is allowed
    entity: Refund
    operation: create
    given: { data: { amount: 200, reason: damaged } }
    expect: { decision: allow, findings: [], effects: [{ field: /fee, value: 4 }] }

  - name: a cent more is not
    entity: Refund
    operation: create
    given: { data: { amount: 200.01, reason: damaged } }
    expect: { decision: deny, findings: [{ rule: refund.cap }] }
