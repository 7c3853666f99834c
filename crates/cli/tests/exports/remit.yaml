remit: 1
tools:
  look_up:
    description: Look up an order.
    effect: read
    arguments: { order_id: { type: string } }
    source: { id: "order-{record.id}" }
  cancel:
    description: Cancel an order.
    effect: write
    arguments: { order_id: { type: string } }
    changes: "order-{args.order_id}"
