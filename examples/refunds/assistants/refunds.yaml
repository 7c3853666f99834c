remit: 1
name: refunds
version: 1
job: Make refunds for shop staff.
model: anthropic/claude-sonnet-4-5
tools: [refunds.create]
limits: { tool_calls: 2 }
