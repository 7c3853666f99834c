ruleCascade: "1.0.0"
kind: RuleSet
metadata: { id: shop, version: "1.0.0", title: Shop }
scope: [{ level: organization, id: shop }]
entities:
  Refund: { schema: { $ref: "shop.yaml#/Refund" } }
rules:
  - id: cap
    kind: validation
    target: { entity: Refund }
    operations: [create]
    assert: { expr: "data.amount <= 200" }
    severity: error
    finding: { code: CAP-001, message: cap }
messages:
  en: { cap: A refund is at most 200. }
