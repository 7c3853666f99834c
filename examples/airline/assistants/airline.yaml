remit: 1
name: airline
version: 1
job: Book, change and cancel flights for the airline's customers, and compensate them where the policy allows.
instructions: >-
  Ask for the customer's user id first. Before any change, set out its details and wait for a yes.
  Say only what the customer or a tool has told you. Do not offer compensation unless asked.
model: anthropic/claude-sonnet-5-6
tools:
  - get_user_details
  - get_reservation_details
  - get_flight_status
  - search_direct_flight
  - search_onestop_flight
  - list_all_airports
  - calculate
  - think
  - transfer_to_human_agents
  # This agent asks for a yes in the conversation. Drop `authorize` to have Remit ask instead.
  - { tool: book_reservation, authorize: always }
  - { tool: update_reservation_flights, authorize: always }
  - { tool: update_reservation_baggages, authorize: always }
  - { tool: update_reservation_passengers, authorize: always }
  - { tool: cancel_reservation, authorize: always }
  - { tool: send_certificate, authorize: always }
limits: { tool_calls: 60 }
evidence: { text: true }
failure_patterns: ["^Error"]
