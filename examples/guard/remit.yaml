# The tools of an agent that exists. None has a back end, since that agent runs them.
remit: 1
tools:
  look_up:
    description: Look up one of the customer's orders.
    effect: read
    arguments: { order_id: { type: string } }
    bind: { customer: actor.id }
    grounded: [order_id]
    source: { id: "order-{record.id}" }
  cancel:
    description: Cancel one of the customer's orders.
    effect: write
    arguments: { order_id: { type: string } }
    changes: "order-{args.order_id}"
    summary: "Cancel order {args.order_id}, worth {original.total}"
