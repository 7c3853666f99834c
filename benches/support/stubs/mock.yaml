remit: 1
name: mock
version: 1
scripts:
  - assistant: support
    message: Where is order 8841, and how long do I have to return it?
    turns:
      - calls: [{ tool: orders.lookup, arguments: { order_id: "8841" } }]
        usage: &usage { input: 1000, output: 100 }
      - calls: [{ tool: docs.search, arguments: { query: returns } }]
        usage: *usage
      - answer:
          text: Order 8841 has shipped, and you have 30 days to return it.
          fields: { order_id: "8841", status: shipped, return_days: 30 }
          claims:
            - { field: order_id, source: order-8841 }
            - { field: status, source: order-8841 }
            - { field: return_days, source: returns, quote: accepted for 30 days }
        usage: *usage
  - assistant: writer
    message: Flag order 8841.
    turns:
      - calls: [{ tool: orders.lookup, arguments: { order_id: "8841" } }]
        usage: *usage
      - calls: [{ tool: orders.flag, arguments: { order_id: "8841" } }]
        usage: *usage
      - answer:
          text: Order 8841 has shipped, and I have flagged it.
          fields: { order_id: "8841", status: shipped }
          claims: [{ field: order_id, source: order-8841 }, { field: status, source: order-8841 }]
        usage: *usage
  # For rig, whose typed answer is JSON in a reply's text.
  - assistant: support
    message: Where is order 8841, and how long have I got to return it?
    turns:
      - calls: [{ tool: orders.lookup, arguments: { order_id: "8841" } }]
        usage: *usage
      - calls: [{ tool: docs.search, arguments: { query: returns } }]
        usage: *usage
      - text: '{"order_id": "8841", "status": "shipped", "return_days": 30, "sources": ["order-8841", "returns"]}'
        usage: *usage
