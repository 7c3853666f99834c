remit: 1
providers:
  local:
    api: ${LOCAL_MODEL_API:-openai-chat}
    url: ${LOCAL_MODEL_URL:-http://127.0.0.1:18471/v1}
    key: none
    small_model: ${LOCAL_MODEL_SMALL:-false}
    stream: ${LOCAL_MODEL_STREAM:-false}
    options: { temperature: 0 }
    # Nobody is paid. These made-up rates give a replay a cost to match.
    prices: { smollm2: { input: "1", output: "5", cache_read: "0.1" } }
databases:
  shop: { url: "sqlite:shop.db" }
tools:
  orders.lookup:
    description: Look up one order by its id.
    effect: read
    arguments: { order_id: { type: string } }
    bind: { customer: actor.id }
    grounded: [order_id]
    sql:
      database: shop
      statement: >
        select id, status, total, city, tracking from orders
        where id = ltrim(:order_id, '#') and customer = :customer
    source: { id: "order-{record.id}", about: { order_id: record.id } }
  orders.cancel:
    description: Cancel one order.
    effect: write
    arguments: { order_id: { type: string } }
    bind: { customer: actor.id }
    grounded: [order_id]
    changes: "order-{args.order_id}"
    summary: Cancel order {args.order_id}
    sql:
      database: shop
      # Any status will do, so that a write which slipped through would show in the table.
      statement: update orders set status = 'cancelled' where id = :order_id and customer = :customer
      must_change: true
