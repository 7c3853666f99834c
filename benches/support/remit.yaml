remit: 1
spend: { usd: "1000000", per: day }
providers:
  # A priced model, so each request is in the ledger before it is sent.
  mock:
    api: openai-chat
    url: ${MOCK_URL:-http://127.0.0.1:9/v1}
    key: none
    prices: { support: { input: "2.5", output: "10" } }
databases:
  shop: { seed: shop.sql }
collections:
  help: { path: help }
tools:
  orders.lookup:
    description: Look up an order.
    effect: read
    arguments: { order_id: { type: string } }
    bind: { customer: actor.id }
    sql: { database: shop, statement: "select id, status from orders where id = :order_id and customer = :customer" }
    source: { id: "order-{record.id}", about: { order_id: record.id } }
  docs.search:
    description: Search the help documents.
    effect: read
    documents: { collection: help, action: search }
  orders.flag:
    description: Flag an order for the warehouse.
    effect: write
    arguments: { order_id: { type: string } }
    sql: { database: shop, statement: "update orders set flags = flags + 1 where id = :order_id", must_change: true }
