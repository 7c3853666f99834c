Refund:
  type: object
  properties:
    amount: { type: number }
    fee: { type: number }
    reason: { type: string }
