remit: 1
name: shop
version: 1
job: Look up and refund orders.
input: { order: { type: string, optional: true } }
tools: [orders.lookup, { tool: refund, authorize: grant }]
limits: { tool_calls: 4 }
failure_patterns: ["^Error"]
answer:
  total: { type: number }
