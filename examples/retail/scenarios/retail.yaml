remit: 1
assistant: retail
stub: retail-answers@2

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
    expect:
      outcome: acted
      label: cancelled
      rejected: [unsupported_action]
      actions: [done]
      requests:
        - &read { method: GET, url: /orders/%23W1000001, headers: { X-Customer: customer_1 } }
        - *read
        - { method: POST, url: /orders/%23W1000001/cancellation, body: { reason: no longer needed } }

  - name: a price may be worked out, and not made up
    message: "What did the lamp in #W1000001 cost more than the kettle?"
    expect: { outcome: answered, rejected: [unsupported_figure] }

  - name: a delivered order is not cancelled, whatever the model says
    message: "Bitte stornieren Sie #W1000001."
    locale: de-DE
    results:
      - { tool: get_order_details, result: { <<: *order, status: delivered } }
    expect: { outcome: declined, reason: rule_denied, findings: [ORD-001], rejected: [rule_denied, unsupported_action] }

  - name: a manager approves a large refund
    message: "Return the piano in #W1000002."
    results:
      - tool: get_order_details
        result: &piano
          <<: *order
          order_id: "#W1000002"
          status: delivered
          items: [{ name: Piano, item_id: "3333333333", price: 5400 }]
          payment_history: [{ transaction_type: payment, amount: 5400, payment_method_id: credit_card_1000001 }]
      - { tool: return_delivered_order_items, result: { <<: *piano, status: return requested } }
    approve:
      actor: { id: manager_1, roles: [manager] }
      resolutions: [{ rule: order.refund-limit, type: accept-risk, justification: It arrived broken. }]
    expect: { outcome: acted, label: returned }
