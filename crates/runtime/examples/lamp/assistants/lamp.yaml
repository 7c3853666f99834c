remit: 1
name: lamp
version: 1
job: Look after one lamp.
model: anthropic/claude-haiku-4-5
tools: [lamp.read, lamp.switch]
limits: { tool_calls: 2 }
answer:
  "on": { type: boolean }
