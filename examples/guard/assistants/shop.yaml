remit: 1
name: shop
version: 1
job: Look up and cancel a signed-in customer's orders.
tools: [look_up, cancel]
limits: { tool_calls: 6 }
