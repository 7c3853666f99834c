# The tools of the τ²-bench airline. None has a back end: the agent that is audited or guarded runs them.
remit: 1
timezone: America/New_York

x-shared:
  text: &text { type: string }
  count: &count { type: integer, minimum: 0 }
  day: &day { type: string, format: date }
  airport: &airport { type: string, description: An IATA code. }
  cabin: &cabin { type: string, enum: [basic_economy, economy, business] }
  search: &search { origin: *airport, destination: *airport, date: *day }
  flights: &flights
    type: array
    description: Every leg of the trip in order, kept ones included.
    minItems: 1
    items: { type: object, properties: { flight_number: *text, date: *day }, required: [flight_number, date] }
  passengers: &passengers
    type: array
    minItems: 1
    items:
      type: object
      properties: { first_name: *text, last_name: *text, dob: *day }
      required: [first_name, last_name, dob]
  reservation: &reservation
    id: "reservation-{record.reservation_id}"
    about: { reservation_id: record.reservation_id }
    trusted: [record.payment_history.*.payment_id]
  # Each write returns the reservation as it now stands.
  change: &change
    effect: write
    changes: "reservation-{args.reservation_id}"
    source: *reservation

tools:
  get_user_details:
    description: Look up a customer's profile, with membership, payment methods and reservation ids.
    effect: read
    arguments: { user_id: *text }
    grounded: [user_id]
    source: { id: "user-{args.user_id}", trusted: [record.payment_methods.~] }

  get_reservation_details:
    description: Look up one reservation.
    effect: read
    arguments: { reservation_id: *text }
    source: *reservation

  get_flight_status:
    description: Say whether a flight is available, on time, delayed, flying, landed or cancelled on a day.
    effect: read
    arguments: { flight_number: *text, date: *day }
    source: { id: "status-{args.flight_number}-{args.date}" }

  search_direct_flight:
    description: List the non-stop flights between two airports on a day, with seats and prices.
    effect: read
    arguments: *search

  search_onestop_flight:
    description: List the pairs of connecting flights between two airports on a day, with seats and prices.
    effect: read
    arguments: *search

  list_all_airports:
    description: List the airports that the airline serves.
    effect: read

  calculate:
    description: Work out an arithmetic expression.
    effect: none
    arguments: { expression: *text }

  think:
    description: Make a note to yourself.
    effect: none
    arguments: { thought: *text }

  book_reservation:
    description: Book a trip.
    effect: write
    label: booked
    arguments:
      user_id: *text
      origin: *airport
      destination: *airport
      flight_type: { type: string, enum: [one_way, round_trip] }
      cabin: *cabin
      flights: *flights
      passengers: *passengers
      payment_methods:
        type: array
        items:
          type: object
          properties: { payment_id: *text, amount: { type: number, minimum: 0 } }
          required: [payment_id, amount]
      total_baggages: *count
      nonfree_baggages: *count
      insurance: { type: string, enum: ["yes", "no"] }
    requires: ["user-{args.user_id}"]
    grounded: [flights.*.flight_number, passengers.*.first_name, passengers.*.last_name, passengers.*.dob]
    origin: { payment_methods.*.payment_id: trusted }
    rules: { ruleset: airline.policy, entity: Reservation, operation: book }
    source: *reservation

  update_reservation_flights:
    <<: *change
    description: Change the flights of a reservation, or its cabin.
    label: changed
    arguments: { reservation_id: *text, cabin: *cabin, flights: *flights, payment_id: *text }
    grounded: [flights.*.flight_number, payment_id]
    origin: { payment_id: trusted }
    rules: { ruleset: airline.policy, entity: Reservation, operation: change-flights }

  update_reservation_baggages:
    <<: *change
    description: Set how many checked bags a reservation has, and how many of those are paid for.
    label: changed
    arguments: { reservation_id: *text, total_baggages: *count, nonfree_baggages: *count, payment_id: *text }
    grounded: [payment_id]
    origin: { payment_id: trusted }
    rules: { ruleset: airline.policy, entity: Reservation, operation: change-bags }

  update_reservation_passengers:
    <<: *change
    description: Replace the passengers of a reservation.
    label: changed
    arguments: { reservation_id: *text, passengers: *passengers }
    grounded: [passengers.*.first_name, passengers.*.last_name, passengers.*.dob]
    rules: { ruleset: airline.policy, entity: Reservation, operation: change-passengers }

  cancel_reservation:
    <<: *change
    description: Cancel a whole reservation and refund it.
    label: cancelled
    arguments: { reservation_id: *text }
    rules: { ruleset: airline.policy, entity: Reservation, operation: cancel }

  send_certificate:
    description: Compensate a customer with a travel certificate, in dollars.
    effect: write
    label: compensated
    arguments: { user_id: *text, amount: { type: number } }
    requires: ["user-{args.user_id}"]
    rules: { ruleset: airline.policy, entity: Certificate, operation: send }

  transfer_to_human_agents:
    description: Hand the customer to a person, when no other tool can do what they need.
    effect: none # it changes no booking
    arguments: { summary: *text }
    ends: handed-off
