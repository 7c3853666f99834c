# What the model says in tests, turn by turn. Some of it is wrong on purpose.
# remit.lock pins a version on first use, so raise `version` when you change a script.
remit: 1
name: support-answers
version: 1
scripts:
  - assistant: support
    message: Where is order 1001?
    turns:
      - calls: [&lookup { tool: orders.lookup, arguments: { order_id: "1001" } }]
        usage: { input: 900, output: 40 }
      - answer: &shipped
          text: Order 1001 has shipped.
          fields: { status: shipped }
          claims: [{ field: status, source: order-1001 }]
        usage: { input: 1000, output: 60 }

  - assistant: support
    message: Where is my order?
    turns:
      - clarify: { text: "What is the order's number?" }

  - assistant: support
    message: Has order 1001 left yet?
    turns:
      - calls: [{ tool: orders.lookup, arguments: { order_id: "1002" } }]
      - answer:
          text: Not yet.
          fields: { status: pending }
          claims: [{ field: status, source: order-1002 }]
      - calls: [*lookup]
      - answer: *shipped

  - assistant: support
    message: How long do I have to return an item?
    turns:
      - calls: [{ tool: help.read, arguments: { id: returns-2023 } }]
      - answer:
          text: You have 60 days.
          fields: { return_days: 60 }
          claims: [{ field: return_days, source: returns-2023, quote: within 60 days }]
      - calls: [{ tool: help.search, arguments: { query: return an item } }]
      - answer:
          text: You have 30 days.
          fields: { return_days: 30 }
          claims: [{ field: return_days, source: returns, quote: within 30 days }]

  - assistant: support
    message: Cancel order 1002.
    turns:
      - calls: [{ tool: orders.lookup, arguments: { order_id: "1002" } }]
      - calls: [{ tool: orders.cancel, arguments: { order_id: "1002" } }]
      - answer:
          text: Order 1002 is cancelled.
          fields: { status: cancelled }
          claims: [{ field: status, source: order-1002 }]

  - assistant: support
    message: Refund order 1001.
    turns:
      - calls: [{ tool: orders.refund, arguments: { order_id: "1001" } }]

  - assistant: support
    message: Keep checking order 1001.
    turns:
      - calls: [*lookup, *lookup, *lookup, *lookup, *lookup]
      - answer: *shipped
