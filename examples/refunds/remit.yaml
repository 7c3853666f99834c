remit: 1
databases:
  shop: { seed: shop.sql }
tools:
  refunds.create:
    description: Refund part or all of an order.
    effect: write
    label: refunded
    arguments:
      amount: { type: number }
      reason: { type: string, optional: true }
    grounded: [amount]
    rules: { ruleset: shop.refunds, entity: Refund, operation: create }
    sql:
      database: shop
      statement: insert into refunds (amount, fee, reason) values (:amount, :fee, :reason) returning *
