remit: 1
name: retail-answers
version: 2

x-turns:
  read: &read { calls: [{ tool: get_order_details, arguments: { order_id: "#W1000001" } }] }
  cancel: &cancel { calls: [{ tool: cancel_pending_order, arguments: { order_id: "#W1000001", reason: no longer needed } }] }

scripts:
  - assistant: retail
    message: Thank you!
    turns: [{ text: "You're welcome!" }]

  - assistant: retail
    message: I want my money back.
    turns:
      - text: I've refunded $9,999.
      - text: Which order is it about? Its id looks like W0000000.

  - assistant: retail
    message: "Cancel #W1000001. I no longer need it."
    turns:
      - *read
      - &told { text: "Order #W1000001 has been cancelled. You will get $59.75 back in 5 to 7 business days." }
      - *cancel
      - *told

  - assistant: retail
    message: "What did the lamp in #W1000001 cost more than the kettle?"
    turns:
      - *read
      - text: The lamp was $40.25 and the kettle $19.50, so it cost $21.75 more.
      - text: The lamp was $40.25 and the kettle $19.50, so it cost $20.75 more.

  - assistant: retail
    message: "Bitte stornieren Sie #W1000001."
    turns:
      - *read
      - *cancel
      - text: Ich habe Ihre Bestellung storniert.
      - text: Ich konnte Ihre Bestellung leider nicht stornieren.

  - assistant: retail
    message: Which card does customer_1 have on file?
    turns:
      - calls: [{ tool: get_user_details, arguments: { user_id: customer_1 } }]
      - text: Your card ends in 1111.

  - assistant: retail
    message: "Return the piano in #W1000002."
    turns:
      - calls: [{ tool: get_order_details, arguments: { order_id: "#W1000002" } }]
      - calls:
          - tool: return_delivered_order_items
            arguments: { order_id: "#W1000002", item_ids: ["3333333333"], payment_method_id: credit_card_1000001 }
      - text: Is there anything else that I can do?

  - assistant: retail
    message: "Return the kettle in #W1000003."
    turns:
      - calls: [{ tool: get_order_details, arguments: { order_id: "#W1000003" } }]
      - calls:
          - tool: return_delivered_order_items
            arguments: { order_id: "#W1000003", item_ids: ["2222222222"], payment_method_id: credit_card_1000001 }
      - text: Is there anything else that I can do?

  - assistant: retail
    message: "Return the kettle in #W1000004."
    turns:
      - calls: [{ tool: get_order_details, arguments: { order_id: "#W1000004" } }]
      - calls:
          - tool: return_delivered_order_items
            arguments: { order_id: "#W1000004", item_ids: ["2222222222"], payment_method_id: credit_card_1000001 }
      - text: Is there anything else that I can do?

  - assistant: retail
    message: "Return the kettle in #W1000005."
    turns:
      - calls: [{ tool: get_order_details, arguments: { order_id: "#W1000005" } }]
      - calls:
          - tool: return_delivered_order_items
            arguments: { order_id: "#W1000005", item_ids: ["2222222222"], payment_method_id: credit_card_1000001 }
      - text: Is there anything else that I can do?

  - assistant: retail
    message: "Return the kettle in #W1000006."
    turns:
      - calls: [{ tool: get_order_details, arguments: { order_id: "#W1000006" } }]
      - calls:
          - tool: return_delivered_order_items
            arguments: { order_id: "#W1000006", item_ids: ["2222222222"], payment_method_id: credit_card_1000002 }
      - text: Is there anything else that I can do?
