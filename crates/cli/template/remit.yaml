# The project: its tools, and what stands behind them. `remit check` reports every problem.
remit: 1

databases:
  # With no `url`, each process works on a fresh copy of the seed. Tests always do.
  shop: { seed: shop.sql }

collections:
  help: { path: help }

tools:
  orders.lookup:
    description: Look up one of the customer's orders by its number.
    effect: read
    arguments: { order_id: { type: string } }
    bind: { customer: actor.id } # comes from the request; the model cannot see or set it
    sql:
      database: shop
      statement: select id, status, total from orders where id = :order_id and customer = :customer
    source: &order # what a claim cites, and what that source is about
      id: "order-{record.id}"
      about: { order_id: record.id }

  orders.cancel:
    description: Cancel one of the customer's orders that has not shipped.
    effect: write
    title: Cancel the order # what Remit's own sentences call it
    label: cancelled
    summary: "Cancel order {args.order_id}"
    arguments: { order_id: { type: string } }
    bind: { customer: actor.id }
    grounded: [order_id] # the number cannot be made up
    changes: "order-{args.order_id}" # the order must have been read first
    sql:
      database: shop
      statement: >
        update orders set status = 'cancelled'
        where id = :order_id and customer = :customer and status = 'pending'
        returning id, status, total
      must_change: true
    source: *order

  help.search:
    description: Search the help pages.
    effect: read
    documents: { collection: help, action: search }

  help.read:
    description: Read one help page.
    effect: read
    documents: { collection: help, action: read }
