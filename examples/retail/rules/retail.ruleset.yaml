ruleCascade: "1.0.0"
kind: RuleSet
metadata:
  id: retail.policy
  version: "1.0.0"
  title: Retail policy
  description: The parts of the τ²-bench retail policy that a program can check.
scope: [{ level: organization, id: retail }]

entities:
  Order: { schema: { $ref: "retail.yaml#/Order" } }

functions:
  isOrdered:
    params: [id]
    body: { expr: "some(original.items, item.item_id == arg.id)" }

rules:
  - id: order.owner
    kind: validation
    target: { entity: Order }
    operations: [cancel, change-address, change-items, change-payment, return, exchange]
    assert: { expr: "actor.id == null || original.user_id == actor.id" }
    severity: error
    finding: { code: OWN-001, message: order.owner }

  - id: order.pending
    kind: validation
    target: { entity: Order }
    operations: [cancel, change-items]
    assert: { expr: "original.status == 'pending'" }
    severity: error
    finding: { code: ORD-001, message: order.pending }

  - id: order.unsent
    kind: validation
    target: { entity: Order }
    operations: [change-address, change-payment]
    assert: { expr: "startsWith(original.status, 'pending')" }
    severity: error
    finding: { code: ORD-002, message: order.unsent }

  - id: order.delivered
    kind: validation
    target: { entity: Order }
    operations: [return, exchange]
    assert: { expr: "original.status == 'delivered'" }
    severity: error
    finding: { code: ORD-003, message: order.delivered }

  - id: order.own-items
    kind: validation
    target: { entity: Order }
    operations: [change-items, return, exchange]
    assert: { expr: "all(data.item_ids, isOrdered(item))" }
    severity: error
    finding: { code: ITM-001, message: order.own-items }

  - id: order.pairs
    kind: validation
    target: { entity: Order }
    operations: [change-items, exchange]
    assert: { expr: "len(data.item_ids) == len(data.new_item_ids)" }
    severity: error
    finding: { code: ITM-002, message: order.pairs }

  - id: order.new-method
    kind: validation
    target: { entity: Order }
    operations: [change-payment]
    assert: { expr: "data.payment_method_id != original.payment_history[0].payment_method_id" }
    severity: error
    finding: { code: PAY-001, message: order.new-method }

  - id: order.refund-method
    kind: validation
    target: { entity: Order }
    operations: [return]
    assert: { expr: "startsWith(data.payment_method_id, 'gift_card') || data.payment_method_id == original.payment_history[0].payment_method_id" }
    severity: error
    finding: { code: PAY-002, message: order.refund-method }

  # This shop's own addition to the policy.
  - id: order.refund-limit
    kind: validation
    target: { entity: Order }
    operations: [return]
    assert: { expr: "sum(filter(original.items, item.item_id in data.item_ids), item.price) <= 5000" }
    severity: error
    acceptance: { allowed: true, roles: [manager] }
    finding: { code: PAY-003, message: order.refund-limit }

messages:
  en:
    order.owner: "This is not the signed-in customer's order."
    order.pending: "Only an order that is still pending can be cancelled or have its items changed."
    order.unsent: "This order is no longer pending."
    order.delivered: "Only a delivered order can be returned or exchanged, and only once."
    order.own-items: "One of these items is not in the order."
    order.pairs: "Each item needs one item to take its place."
    order.new-method: "The order is paid this way already."
    order.refund-method: "A refund goes to the original payment method or to a gift card."
    order.refund-limit: "A refund of more than $5,000 needs a manager."
  de:
    order.owner: "Diese Bestellung gehört nicht zum angemeldeten Konto."
    order.pending: "Nur eine noch offene Bestellung kann storniert oder in ihren Artikeln geändert werden."
    order.unsent: "Diese Bestellung ist nicht mehr offen."
    order.delivered: "Nur eine gelieferte Bestellung kann zurückgegeben oder umgetauscht werden, und nur einmal."
    order.own-items: "Einer dieser Artikel gehört nicht zur Bestellung."
    order.pairs: "Für jeden Artikel muss genau ein neuer gewählt werden."
    order.new-method: "Die Bestellung wird bereits so bezahlt."
    order.refund-method: "Erstattet wird auf die ursprüngliche Zahlungsart oder auf eine Geschenkkarte."
    order.refund-limit: "Eine Erstattung von mehr als 5.000 $ muss die Filialleitung genehmigen."

tests:
  - name: a pending order can be cancelled
    entity: Order
    operation: cancel
    given: { data: { order_id: "#W1" }, original: { status: pending } }
    expect: { decision: allow, findings: [] }

  - name: a return is refunded to a gift card
    entity: Order
    operation: return
    given:
      data: { item_ids: ["1"], payment_method_id: gift_card_2 }
      original: { status: delivered, items: [{ item_id: "1", price: 5000 }], payment_history: [{ payment_method_id: paypal_1 }] }
    expect: { decision: allow, findings: [] }

  - name: a larger refund needs a manager
    entity: Order
    operation: return
    given:
      data: { item_ids: ["1"], payment_method_id: gift_card_2 }
      original: { status: delivered, items: [{ item_id: "1", price: 5000.01 }], payment_history: [{ payment_method_id: paypal_1 }] }
    expect: { decision: deny, findings: [{ rule: order.refund-limit }] }
