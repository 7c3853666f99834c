Refund: { type: object, properties: { amount: { type: number } } }
