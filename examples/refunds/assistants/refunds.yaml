remit: 1
name: refunds
version: 1
job: Make refunds for shop staff.
model: anthropic/claude-sonnet-5-6
tools: [refunds.create]
limits: { tool_calls: 2 }
