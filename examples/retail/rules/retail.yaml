# What the rules may read: an order as the tools return it, with the arguments of a write.
Order:
  type: object
  properties:
    order_id: { type: string }
    user_id: { type: string }
    status: { type: string }
    items: { type: array, items: { type: object } }
    payment_history: { type: array, items: { type: object } }
    item_ids: { type: array, items: { type: string } }
    new_item_ids: { type: array, items: { type: string } }
    payment_method_id: { type: string }
