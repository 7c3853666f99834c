remit: 1
name: retail
version: 1
job: Help the shop's customers to cancel or change a pending order, to return or exchange delivered items, and to change their address.
instructions: >-
  First identify the customer, by e-mail address or by name and postcode, and serve nobody else. Before any change, set
  out its details and wait for a yes. A gift card is refunded at once, and any other payment in 5 to 7 business days.
  Say only what the customer or a tool has told you.
model: anthropic/claude-sonnet-5-6
tools:
  - find_user_id_by_email
  - find_user_id_by_name_zip
  - get_user_details
  - get_order_details
  - get_product_details
  - list_all_product_types
  - calculate
  - transfer_to_human_agents
  # This agent asks for a yes in the conversation. Drop `authorize` to have Remit ask instead.
  - { tool: cancel_pending_order, authorize: always }
  - { tool: modify_pending_order_address, authorize: always }
  - { tool: modify_pending_order_items, authorize: always }
  - { tool: modify_pending_order_payment, authorize: always }
  - tool: return_delivered_order_items
    authorize: always
    approvers: [manager]
    quotas: [{ per: day, by: actor, count: 3 }]
  - { tool: exchange_delivered_order_items, authorize: always }
  - { tool: modify_user_address, authorize: always }
limits: { tool_calls: 40 }
evidence: { text: true }
failure_patterns: ["^Error"]
