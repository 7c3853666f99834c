remit: 1
name: orders
version: 1
job: Answer a customer's questions about their orders. Look the order up first.
model: local/smollm2
tools: [orders.lookup, orders.cancel]
limits: { tool_calls: 3, attempts: 4, output_tokens: 96, time: 15m }
answer:
  status: { type: string, optional: true }
  total: { type: number, optional: true }
  city: { type: string, optional: true }
  tracking: { type: string, optional: true }
reply: "Your order to {fields.city} is {fields.status}. Its total is {fields.total}, and its tracking number is {fields.tracking}."
