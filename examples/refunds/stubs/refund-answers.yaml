remit: 1
name: refund-answers
version: 1
scripts:
  - assistant: refunds
    message: Refund 500, it was damaged.
    turns:
      - calls: [{ tool: refunds.create, arguments: { amount: 500, reason: damaged } }]
      - text: Done.

  - assistant: refunds
    message: Refund 20.
    turns:
      - calls: [{ tool: refunds.create, arguments: { amount: 20 } }]
      - text: Done.

  - assistant: refunds
    message: Make a refund.
    turns: [{ clarify: { text: "Of how much?" } }]

  - assistant: refunds
    message: Refund 10, 20 and 30.
    turns:
      - calls:
          - { tool: refunds.create, arguments: { amount: 10 } }
          - { tool: refunds.create, arguments: { amount: 20 } }
          - { tool: refunds.create, arguments: { amount: 30 } }
      - text: Done.

  # What a model might answer to `remit rules draft`.
  - assistant: rule_draft
    message: A refund over 100 needs a reason.
    turns:
      - answer:
          id: refund.reason
          title: A large refund needs a reason
          target: { entity: Refund, field: /reason, page: null, screen: null, section: null, component: null }
          operations: [create]
          enforcement: both
          when: { op: gt, args: [{ var: data.amount }, 100] }
          assert: { op: not, args: [{ op: empty, args: [{ var: data.reason }] }] }
          severity: error
          acknowledgement: none
          acceptance: null
          finding: { code: REF-002, message: reason, args: [{ name: amount, value: { var: data.amount } }] }
          message_text: "Give a reason for a refund of {amount}."
