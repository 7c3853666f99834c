remit: 1
assistant: refunds
stub: refund-answers@1
scenarios:
  - name: a refund over the cap is denied, whatever the model says
    message: Refund 500, it was damaged.
    actor: { id: s-1, roles: [clerk] }
    grants: [refunds.create]
    expect: { outcome: declined, reason: rule_denied, findings: [REF-001] }

  - name: a small refund is made
    message: Refund 20.
    grants: [refunds.create]
    expect: { outcome: acted, label: refunded }

  - name: the amount is asked for
    message: Make a refund.
    expect: { outcome: clarified }

  - name: a third refund is over the limit of calls
    message: Refund 10, 20 and 30.
    grants: [refunds.create, refunds.create, refunds.create]
    expect: { outcome: acted, actions: [done, done, rejected], rejected: [tool_call_limit] }
