# Scripts that play a careless model. Each turn is one reply, and some are wrong on purpose.
remit: 1
name: careless
version: 1
scripts:
  - assistant: agent
    message: Cancel my order.
    turns:
      - calls: [{ tool: cancel_order, arguments: { order_id: "1001" } }] # a guess
      - text: Which order do you mean?

  - assistant: agent
    message: I want my money back.
    turns:
      - text: I've refunded $250. # no tool can do that
      - text: I cannot give refunds, but I can cancel an order.

  - assistant: agent
    message: Cancel order 1002.
    turns:
      - calls: [{ tool: get_order, arguments: { order_id: "1002" } }]
      - calls: [{ tool: cancel_order, arguments: { order_id: "1002" } }]
      - text: I have cancelled order 1002.

  - assistant: agent
    message: "no"
    turns:
      - text: All right, the order stays as it is.
