# The tools of the τ²-bench shop. `remit init --from service/openapi.json` wrote `tools.json` and each
# method and URL. The rest says what must hold before a call.
remit: 1
timezone: America/New_York

x-shared:
  shop: &shop
    headers: { Authorization: "Bearer ${API_AUTH_KEY:-}", X-Customer: "{actor.id}" }
  order: &order
    id: "order-{record.order_id}"
    about: { order_id: record.order_id }
    trusted: [record.address.address1, record.payment_history.*.payment_method_id]
  user: &user
    id: "user-{record.user_id}"
    hide: [record.payment_methods.*.card_number]
    trusted: [record.address.address1, record.payment_methods.~]
  # Each write returns the order as it now stands.
  change: &change
    effect: write
    changes: "order-{args.order_id}"
    source: *order

tools:
  find_user_id_by_email:
    definition: tools.json
    http: { <<: *shop, method: GET, url: "${API_URL:-http://127.0.0.1:8642}/users/by-email" }
    effect: read
    grounded: [email]

  find_user_id_by_name_zip:
    definition: tools.json
    http: { <<: *shop, method: GET, url: "${API_URL:-http://127.0.0.1:8642}/users/by-name" }
    effect: read
    grounded: [zip]

  get_user_details:
    definition: tools.json
    http: { <<: *shop, method: GET, url: "${API_URL:-http://127.0.0.1:8642}/users/{args.user_id}" }
    effect: read
    grounded: [user_id]
    source: *user

  get_order_details:
    definition: tools.json
    http: { <<: *shop, method: GET, url: "${API_URL:-http://127.0.0.1:8642}/orders/{args.order_id}" }
    effect: read
    source: *order

  get_product_details:
    definition: tools.json
    http: { <<: *shop, method: GET, url: "${API_URL:-http://127.0.0.1:8642}/products/{args.product_id}" }
    effect: read
    source: { id: "product-{record.product_id}" }

  list_all_product_types:
    definition: tools.json
    http: { <<: *shop, method: GET, url: "${API_URL:-http://127.0.0.1:8642}/products" }
    effect: read

  calculate:
    definition: tools.json
    http: { <<: *shop, method: GET, url: "${API_URL:-http://127.0.0.1:8642}/calculations" }
    effect: none

  cancel_pending_order:
    <<: *change
    title: Cancel the order
    definition: tools.json
    http: { <<: *shop, method: POST, url: "${API_URL:-http://127.0.0.1:8642}/orders/{args.order_id}/cancellation" }
    label: cancelled
    rules: { ruleset: retail.policy, entity: Order, operation: cancel }

  modify_pending_order_address:
    <<: *change
    title: Change the order's address
    definition: tools.json
    http: { <<: *shop, method: PUT, url: "${API_URL:-http://127.0.0.1:8642}/orders/{args.order_id}/address" }
    label: changed
    grounded: [zip]
    origin: { address1: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: change-address }

  modify_pending_order_items:
    <<: *change
    title: Change the order's items
    definition: tools.json
    http: { <<: *shop, method: PATCH, url: "${API_URL:-http://127.0.0.1:8642}/orders/{args.order_id}/items" }
    label: changed
    says: [changed, exchanged]
    grounded: [new_item_ids.*, payment_method_id]
    origin: { payment_method_id: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: change-items }

  modify_pending_order_payment:
    <<: *change
    title: Change how the order is paid
    definition: tools.json
    http: { <<: *shop, method: PUT, url: "${API_URL:-http://127.0.0.1:8642}/orders/{args.order_id}/payment" }
    label: changed
    grounded: [payment_method_id]
    origin: { payment_method_id: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: change-payment }

  return_delivered_order_items:
    <<: *change
    title: Return the items
    definition: tools.json
    http: { <<: *shop, method: POST, url: "${API_URL:-http://127.0.0.1:8642}/orders/{args.order_id}/returns" }
    label: returned
    grounded: [payment_method_id]
    origin: { payment_method_id: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: return }

  exchange_delivered_order_items:
    <<: *change
    title: Exchange the items
    definition: tools.json
    http: { <<: *shop, method: POST, url: "${API_URL:-http://127.0.0.1:8642}/orders/{args.order_id}/exchanges" }
    label: exchanged
    grounded: [new_item_ids.*, payment_method_id]
    origin: { payment_method_id: trusted }
    rules: { ruleset: retail.policy, entity: Order, operation: exchange }

  modify_user_address:
    title: Change your address
    definition: tools.json
    http: { <<: *shop, method: PUT, url: "${API_URL:-http://127.0.0.1:8642}/users/{args.user_id}/address" }
    effect: write
    label: changed
    grounded: [user_id, zip]
    origin: { address1: trusted }
    source: *user

  transfer_to_human_agents:
    definition: tools.json
    http: { <<: *shop, method: POST, url: "${API_URL:-http://127.0.0.1:8642}/hand-overs" }
    effect: none
    safe: true # it changes no order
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
