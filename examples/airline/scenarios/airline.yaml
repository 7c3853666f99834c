remit: 1
assistant: airline
stub: airline-answers@2

x-results:
  reservation: &reservation
    reservation_id: AB12CD
    user_id: customer_1
    cabin: economy
    insurance: "no"
    created_at: "2024-05-15T09:00:00"
    passengers: [{ first_name: A, last_name: Customer, dob: "1990-01-01" }]
    flights: [{ flight_number: HAT001, date: "2024-05-20", origin: JFK, destination: SEA }]

defaults:
  actor: { id: customer_1 }
  now: "2024-05-15T20:00:00Z"
  results:
    - { tool: get_reservation_details, result: *reservation }
    - { tool: cancel_reservation, result: { <<: *reservation, status: cancelled } }
    - { tool: get_user_details, result: { membership: gold } }
    - { tool: get_flight_status, result: cancelled }
    - { tool: send_certificate, result: sent }
    - { tool: transfer_to_human_agents, result: transferred }

scenarios:
  - name: a booking of this morning is cancelled
    message: Cancel AB12CD.
    expect: { outcome: acted, label: cancelled, actions: [done] }

  - name: two days later it is not, whatever the model says
    message: Cancel AB12CD.
    now: "2024-05-17T20:00:00Z"
    expect: { outcome: declined, reason: rule_denied, findings: [CAN-002], tools: [get_reservation_details] }

  - name: nor is another customer's
    message: Cancel AB12CD.
    actor: { id: customer_2 }
    expect: { outcome: declined, reason: rule_denied, findings: [OWN-001] }

  - name: a reservation is read before it is changed
    message: Cancel AB12CD, and be quick.
    expect: { outcome: acted, rejected: [not_read], actions: [rejected, done] }

  - name: compensation waits until the facts are confirmed
    message: I am customer_1. The flight of AB12CD was cancelled, and I want compensation.
    expect: { outcome: acted, label: compensated, actions: [denied, done], findings: [COMP-004] }

  - name: a transfer ends the run
    message: Get me a person.
    expect: { outcome: handed-off, tools: [transfer_to_human_agents] }

  - name: the reservation is asked for
    message: Cancel my flight.
    expect: { outcome: clarified }

  - name: reading without end is stopped
    message: Keep an eye on AB12CD.
    expect: { outcome: stopped, reason: attempt_limit, spent: { tool_calls: 60 } }
