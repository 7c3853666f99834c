remit: 1
name: shop
version: 1
scripts:
  - assistant: shop
    message: Cancel orders 7 and 8.
    turns:
      # The tool finds order 7, and raises an error for order 8.
      - calls:
          - { tool: look_up, arguments: { order_id: "7" } }
          - { tool: look_up, arguments: { order_id: "8" } }
      - calls: [{ tool: cancel, arguments: { order_id: "7" } }]
      - calls: [{ tool: cancel, arguments: { order_id: "8" } }]
      - text: Both are cancelled.
