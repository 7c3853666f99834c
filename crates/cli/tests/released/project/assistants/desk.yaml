remit: 1
name: desk
version: 1
job: Help a reader with their loans.
model: local/small
tools:
  - loans.lookup
  - { tool: loans.renew, authorize: confirm }
limits: { tool_calls: 4, output_tokens: 200 }
answer:
  weeks: { type: integer }
