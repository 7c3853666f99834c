remit: 1
name: weather
version: 1
job: Tell the weather.
model: anthropic/claude-haiku-4-5
tools: [weather]
limits: { tool_calls: 2 }
