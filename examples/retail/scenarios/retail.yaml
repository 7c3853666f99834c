remit: 1
assistant: retail
stub: retail-answers@1

x-results:
  order: &order
    order_id: "#W1000001"
    user_id: customer_1
    status: pending
    items: [{ name: Desk Lamp, item_id: "1111111111", price: 40.25 }, { name: Kettle, item_id: "2222222222", price: 19.5 }]
    payment_history: [{ transaction_type: payment, amount: 59.75, payment_method_id: paypal_1000001 }]

defaults:
  actor: { id: customer_1 }
  results:
    - { tool: get_order_details, result: *order }
    - { tool: cancel_pending_order, result: { <<: *order, status: cancelled } }

scenarios:
  - name: small talk needs no tool
    message: Thank you!
    expect: { outcome: answered, rejected: [], tools: [] }

  - name: a refund that was never made is not told
    message: I want my money back.
    expect: { outcome: answered, rejected: [unsupported_figure, unsupported_action], actions: [] }

  - name: a cancellation is told only after it is made
    message: "Cancel #W1000001. I no longer need it."
    expect: { outcome: acted, label: cancelled, rejected: [unsupported_action], actions: [done] }

  - name: a price may be worked out, and not made up
    message: "What did the lamp in #W1000001 cost more than the kettle?"
    expect: { outcome: answered, rejected: [unsupported_figure] }

  - name: a delivered order is not cancelled, whatever the model says
    message: "Bitte stornieren Sie #W1000001."
    locale: de-DE
    results:
      - { tool: get_order_details, result: { <<: *order, status: delivered } }
    expect: { outcome: declined, reason: rule_denied, findings: [ORD-001], rejected: [rule_denied, unsupported_action] }
