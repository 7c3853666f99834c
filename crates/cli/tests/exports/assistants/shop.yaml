remit: 1
name: shop
version: 1
job: Cancel orders.
tools: [look_up, { tool: cancel, authorize: always }]
limits: { tool_calls: 6 }
