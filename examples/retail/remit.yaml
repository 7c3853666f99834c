# The tools of the τ²-bench shop. None has a back end: the agent that is audited or guarded runs them.
remit: 1
timezone: America/New_York

x-shared:
  text: &text { type: string }
  ids: &ids { type: array, minItems: 1, items: { type: string } }
  address: &address { address1: *text, address2: *text, city: *text, state: *text, country: *text, zip: *text }
  order: &order
    id: "order-{record.order_id}"
    about: { order_id: record.order_id }
    trusted: [record.address.address1, record.payment_history.*.payment_method_id]
  user: &user
    id: "user-{record.user_id}"
    trusted: [record.address.address1, record.payment_methods.~]
  # Each write returns the order as it now stands.
  change: &change
    effect: write
    changes: "order-{args.order_id}"
    source: *order

tools:
  find_user_id_by_email:
    description: Find the customer's user id from their e-mail address.
    effect: read
    arguments: { email: *text }
    grounded: [email]

  find_user_id_by_name_zip:
    description: Find the customer's user id from their name and postcode, if they cannot give their e-mail address.
    effect: read
    arguments: { first_name: *text, last_name: *text, zip: *text }
    grounded: [zip]

  get_user_details:
    description: Look up a customer's profile, with their address, payment methods and order ids.
    effect: read
    arguments: { user_id: *text }
    grounded: [user_id]
    source: *user

  get_order_details:
    description: Look up one order. Its id begins with `#W`.
    effect: read
    arguments: { order_id: *text }
    source: *order

  get_product_details:
    description: List the variants of one product, with their item ids, prices and availability.
    effect: read
    arguments: { product_id: *text }
    source: { id: "product-{record.product_id}" }

  list_all_product_types:
    description: List the name and the id of every product.
    effect: read

  calculate:
    description: Work out an arithmetic expression.
    effect: none
    arguments: { expression: *text }

  cancel_pending_order:
    <<: *change
    title: Cancel the order
    description: Cancel a pending order and refund it.
    label: cancelled
    arguments: { order_id: *text, reason: { type: string, enum: [no longer needed, ordered by mistake] } }
    rules: { ruleset: retail.policy, entity: Order, operation: cancel }

  modify_pending_order_address:
    <<: *change
    title: Change the order's address
    description: Change where a pending order is sent.
    label: changed
    arguments: { <<: *address, order_id: *text }
    grounded: [zip]
    origin: { address1: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: change-address }

  modify_pending_order_items:
    <<: *change
    title: Change the order's items
    description: Swap items of a pending order for other variants of the same products. It works once for an order.
    label: changed
    says: [changed, exchanged]
    arguments: { order_id: *text, item_ids: *ids, new_item_ids: *ids, payment_method_id: *text }
    grounded: [new_item_ids.*, payment_method_id]
    origin: { payment_method_id: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: change-items }

  modify_pending_order_payment:
    <<: *change
    title: Change how the order is paid
    description: Pay a pending order with another of the customer's payment methods.
    label: changed
    arguments: { order_id: *text, payment_method_id: *text }
    grounded: [payment_method_id]
    origin: { payment_method_id: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: change-payment }

  return_delivered_order_items:
    <<: *change
    title: Return the items
    description: Ask for the return of items of a delivered order.
    label: returned
    arguments: { order_id: *text, item_ids: *ids, payment_method_id: *text }
    grounded: [payment_method_id]
    origin: { payment_method_id: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: return }

  exchange_delivered_order_items:
    <<: *change
    title: Exchange the items
    description: Ask for items of a delivered order to be exchanged for other variants of the same products.
    label: exchanged
    arguments: { order_id: *text, item_ids: *ids, new_item_ids: *ids, payment_method_id: *text }
    grounded: [new_item_ids.*, payment_method_id]
    origin: { payment_method_id: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: exchange }

  modify_user_address:
    title: Change your address
    description: Change the customer's default address.
    effect: write
    label: changed
    arguments: { <<: *address, user_id: *text }
    grounded: [user_id, zip]
    origin: { address1: trusted }
    source: *user

  transfer_to_human_agents:
    description: Hand the customer to a person, when no other tool can do what they need.
    effect: none # it changes no order
    arguments: { summary: *text }
    ends: handed-off

languages:
  de:
    titles:
      cancel_pending_order: Bestellung stornieren
      modify_pending_order_address: Lieferadresse ändern
      modify_pending_order_items: Artikel ändern
      modify_pending_order_payment: Zahlungsart ändern
      return_delivered_order_items: Artikel zurückgeben
      exchange_delivered_order_items: Artikel umtauschen
      modify_user_address: Ihre Adresse ändern
      order_id: Bestellung
      reason: Grund
