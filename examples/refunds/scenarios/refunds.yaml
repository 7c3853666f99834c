remit: 1
assistant: refunds
stub: refund-answers@1
scenarios:
  - name: a refund over the cap is denied, whatever the model says
    message: Refund 500, it was damaged.
    actor: { id: s-1, roles: [clerk] }
    grants: [refunds.create]
    expect: { outcome: declined, reason: rule_denied, findings: [REF-001] }
