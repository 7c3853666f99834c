remit: 1
name: analyst
version: 1
job: Answer questions about a bakery's sales by querying its database.
model: anthropic/claude-haiku-4-5
tools: [sales.query]
limits: { tool_calls: 3, attempts: 5, output_tokens: 512, result_bytes: 4096, cost_usd: "0.1", time: 5m }
answer:
  number: { type: number, optional: true }
  names: { type: array, items: { type: string }, from: name, optional: true }
