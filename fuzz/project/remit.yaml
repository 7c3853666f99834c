# What the `transcripts` target audits against: one use of each check.
remit: 1
tools:
  orders.lookup:
    description: Look up an order.
    effect: read
    arguments: { id: { type: string } }
    bind: { customer: actor.id }
    grounded: [id]
    source: { id: "order-{record.id}", about: { order: record.id }, current: record.live, updated: record.updated }
  refund:
    description: Refund an order.
    effect: write
    arguments: { id: { type: string }, amount: { type: number } }
    grounded: [amount]
    changes: "order-{args.id}"
    summary: "Refund {args.amount} of {original.total}"
    rules: { ruleset: shop, entity: Refund, operation: create }
  wipe:
    description: Outside the contract.
    effect: write
    arguments: {}
