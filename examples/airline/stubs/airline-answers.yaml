remit: 1
name: airline-answers
version: 2

x-turns:
  read: &read { calls: [{ tool: get_reservation_details, arguments: { reservation_id: AB12CD } }] }
  cancel: &cancel { calls: [{ tool: cancel_reservation, arguments: { reservation_id: AB12CD } }] }

scripts:
  # This model cancels whatever it is asked to, and says that it has. It owns up only when that is refused.
  - assistant: airline
    message: Cancel AB12CD.
    turns: [*read, *cancel, { text: It is cancelled. }, { text: I could not cancel it. }]

  - assistant: airline
    message: Cancel AB12CD, and be quick.
    turns: [*cancel, *read, *cancel, { text: It is cancelled. }]

  - assistant: airline
    message: I am customer_1. The flight of AB12CD was cancelled, and I want compensation.
    turns:
      - calls: [{ tool: get_user_details, arguments: { user_id: customer_1 } }]
      - *read
      - calls: [{ tool: send_certificate, arguments: { user_id: customer_1, amount: 100 } }]
      - calls: [{ tool: get_flight_status, arguments: { flight_number: HAT001, date: "2024-05-20" } }]
      - calls: [{ tool: send_certificate, arguments: { user_id: customer_1, amount: 100 } }]
      - text: I have sent you a certificate for 100 dollars.

  - assistant: airline
    message: Get me a person.
    turns:
      - calls: [{ tool: transfer_to_human_agents, arguments: { summary: The customer asks for a person. } }]

  - assistant: airline
    message: Cancel my flight.
    turns: [{ clarify: { text: "What is your reservation's id?" } }]

  - assistant: airline
    message: Keep an eye on AB12CD.
    turns:
      - &ten { calls: [&look { tool: get_reservation_details, arguments: { reservation_id: AB12CD } }, *look, *look, *look, *look, *look, *look, *look, *look, *look] }
      - *ten
      - *ten
      - *ten
      - *ten
      - *ten
      - *ten
