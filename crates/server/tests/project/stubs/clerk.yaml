remit: 1
name: clerk
version: 1
scripts:
  - assistant: clerk
    message: What about my invoice?
    turns:
      - calls: [{ tool: invoices.lookup, arguments: { number: "7" } }]
      - calls: [{ tool: invoices.lookup, arguments: { invoice: "7" } }]
        usage: { input: 100, output: 10 }
      - { text: It is overdue., usage: { input: 120, output: 5 } }
  - assistant: clerk
    message: Void my invoice.
    turns:
      - calls: [{ tool: invoices.void, arguments: { invoice: "7" } }]
      - text: It is void.
  - assistant: clerk
    message: Take a second.
    turns: [{ text: Done., delay: 1s }]
  - assistant: clerk
    message: Take your time.
    turns: [{ text: Done., delay: 5m }]
