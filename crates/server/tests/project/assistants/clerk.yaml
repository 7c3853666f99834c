remit: 1
name: clerk
version: 1
job: Look after invoices.
model: local/small
input:
  account: { type: string, optional: true }
  page: { type: string, optional: true }
tools:
  - invoices.list
  - invoices.lookup
  - invoices.pay
  - { tool: invoices.void, roles: [accountant] }
limits: { tool_calls: 4, output_tokens: 50, time: 10m }
