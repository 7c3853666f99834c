remit: 1
name: support
version: 1
job: You are a support assistant. Use the tools and cite the sources you read.
model: mock/support
tools: [orders.lookup, docs.search]
limits: { tool_calls: 8, cost_usd: "0.25" }
answer:
  order_id: { type: string, from: id }
  status: { type: string }
  return_days: { type: integer, stated_as: ["{value} days"] }
