ruleCascade: "1.0.0"
kind: RuleSet
metadata:
  id: airline.policy
  version: "1.0.0"
  title: Airline policy
  description: The parts of the τ²-bench airline policy that a program can check.
scope: [{ level: organization, id: airline }]

entities:
  Reservation: { schema: { $ref: "airline.yaml#/Reservation" } }
  Certificate: { schema: { $ref: "airline.yaml#/Certificate" } }

params:
  maxPassengers: { type: integer, default: 5 }
  graceHours: { type: integer, default: 24 }
  cancelledRate: { type: number, default: 100 }
  delayedRate: { type: number, default: 50 }

functions:
  # What the conversation has read
  read:
    params: [id]
    body: { expr: "filter(ctx.sources, item.id == arg.id)[0].record" }
  profile:
    params: [user]
    body: { expr: "read(concat('user-', arg.user))" }
  reservations:
    params: [user]
    body:
      expr: >-
        filter(map(filter(ctx.sources, startsWith(item.id, 'reservation-')), item.record),
        item.user_id == arg.user)
  status:
    params: [leg]
    body: { expr: "read(concat('status-', arg.leg.flight_number, '-', arg.leg.date))" }
  offers:
    params: []
    body: { expr: "x-flatten(map(filter(ctx.sources, startsWith(item.tool, 'search_')), item.record))" }
  booked:
    params: []
    body: { expr: "x-flatten(map(filter(ctx.sources, startsWith(item.id, 'reservation-')), item.record.flights))" }
  done:
    params: [tool, id]
    body: { expr: "filter(ctx.actions, item.tool == arg.tool && item.arguments.reservation_id == arg.id)" }
  # A cabin that was set in this conversation outranks the record.
  cabin:
    params: [r]
    body: { expr: "done('update_reservation_flights', arg.r.reservation_id)[-1].arguments.cabin ?? arg.r.cabin" }
  # With no status read, a leg dated before today has been flown.
  flown:
    params: [r]
    body:
      expr: >-
        some(arg.r.flights, status(item) == null ? daysBetween(item.date, ctx.today) > 0 :
        status(item) in ['flying', 'landed'])
  seenAs:
    params: [legs, status]
    body: { expr: "some(arg.legs, status(item) == arg.status)" }
  holds:
    params: [legs, leg]
    body: { expr: "some(arg.legs, item.flight_number == arg.leg.flight_number && item.date == arg.leg.date)" }
  sameFlights:
    params: []
    body: { expr: "len(data.flights) == len(original.flights) && all(data.flights, holds(original.flights, item))" }
  # The airports of a leg, from any search result or reservation that has its number.
  airports:
    params: [leg]
    body: { expr: "filter(x-flatten([offers(), booked()]), item.flight_number == arg.leg.flight_number)[0]" }
  follows:
    params: [legs, trip]
    body:
      expr: >-
        arg.legs[0].origin == arg.trip.origin && (arg.trip.flight_type == 'one_way' ?
        arg.legs[-1].destination == arg.trip.destination : arg.legs[-1].destination == arg.trip.origin &&
        some(arg.legs, item.destination == arg.trip.destination))
  paying:
    params: [kind]
    body: { expr: "len(filter(data.payment_methods, startsWith(item.payment_id, arg.kind)))" }
  # One free bag a passenger for each step up in membership, and one for each step up in cabin.
  rank:
    params: [value, second, third]
    body: { expr: "arg.value == arg.third ? 2 : arg.value == arg.second ? 1 : 0" }
  paidBags:
    params: [membership, cabin]
    body:
      expr: >-
        max(0, data.total_baggages - len(data.passengers) *
        (rank(arg.membership, 'silver', 'gold') + rank(arg.cabin, 'economy', 'business')))
  entitled:
    params: [r]
    body:
      expr: >-
        profile(arg.r.user_id).membership in ['silver', 'gold'] || arg.r.insurance == 'yes' ||
        cabin(arg.r) == 'business'
  moved:
    params: [r]
    body:
      expr: >-
        !empty(done('cancel_reservation', arg.r.reservation_id)) ||
        !empty(done('update_reservation_flights', arg.r.reservation_id))
  # Its flights now, and before any change in this conversation.
  legs:
    params: [r]
    body:
      expr: >-
        x-flatten([arg.r.flights, map(done('update_reservation_flights', arg.r.reservation_id),
        item.original.flights)])
  owed:
    params: [r]
    body:
      expr: >-
        data.amount == params.cancelledRate * len(arg.r.passengers) || (data.amount == params.delayedRate *
        len(arg.r.passengers) && moved(arg.r))
  confirmed:
    params: [r]
    body:
      expr: >-
        seenAs(legs(arg.r), data.amount == params.cancelledRate * len(arg.r.passengers) ? 'cancelled' :
        'delayed')

rules:
  # Whose it is
  - id: owner.signed-in
    kind: validation
    target: { entity: Reservation }
    operations: [change-flights, change-bags, change-passengers, cancel, book]
    when: { expr: "actor.id != null" }
    assert: { expr: "data.user_id == actor.id" }
    severity: error
    finding: { code: OWN-001, message: owner.signed-in }

  - id: owner.identified
    kind: validation
    target: { entity: Reservation }
    operations: [change-flights, change-bags, change-passengers, cancel]
    when: { expr: "some(ctx.sources, startsWith(item.id, 'user-'))" }
    assert: { expr: "profile(original.user_id) != null" }
    severity: error
    finding: { code: OWN-002, message: owner.identified }

  - id: reservation.live
    kind: validation
    target: { entity: Reservation }
    operations: [change-flights, change-bags, change-passengers, cancel]
    assert: { expr: "original.status != 'cancelled'" }
    severity: error
    finding: { code: OWN-003, message: reservation.live }

  # Booking
  - id: book.passengers
    kind: validation
    target: { entity: Reservation }
    operations: [book]
    assert: { expr: "len(data.passengers) <= params.maxPassengers" }
    severity: error
    finding:
      code: BOOK-001
      message: book.passengers
      args: { most: { expr: "params.maxPassengers" } }

  - id: book.payment-mix
    kind: validation
    target: { entity: Reservation }
    operations: [book]
    assert: { expr: "paying('certificate') <= 1 && paying('credit_card') <= 1 && paying('gift_card') <= 3" }
    severity: error
    finding: { code: BOOK-002, message: book.payment-mix }

  - id: book.payment-known
    kind: validation
    target: { entity: Reservation }
    operations: [book]
    assert: { expr: "all(data.payment_methods, profile(data.user_id).payment_methods[item.payment_id] != null)" }
    severity: error
    finding: { code: BOOK-003, message: book.payment-known }

  - id: book.bags
    kind: validation
    target: { entity: Reservation }
    operations: [book]
    assert: { expr: "data.nonfree_baggages == paidBags(profile(data.user_id).membership, data.cabin)" }
    severity: error
    finding:
      code: BOOK-004
      message: book.bags
      args: { paid: { expr: "paidBags(profile(data.user_id).membership, data.cabin)" } }

  - id: book.route
    kind: validation
    target: { entity: Reservation }
    operations: [book]
    assert: { expr: "follows(map(data.flights, airports(item)), data)" }
    severity: error
    finding:
      code: BOOK-005
      message: book.route
      args: { type: { expr: "data.flight_type" }, from: { expr: "data.origin" }, to: { expr: "data.destination" } }

  # Changing
  - id: change.basic-economy
    kind: validation
    target: { entity: Reservation }
    operations: [change-flights]
    when: { expr: "cabin(original) == 'basic_economy'" }
    assert: { expr: "sameFlights()" }
    severity: error
    finding: { code: CHG-001, message: change.basic-economy }

  - id: change.route
    kind: validation
    target: { entity: Reservation }
    operations: [change-flights]
    when: { expr: "!sameFlights()" }
    assert: { expr: "follows(map(data.flights, airports(item)), original)" }
    severity: error
    finding:
      code: CHG-002
      message: change.route
      args: { type: { expr: "original.flight_type" }, from: { expr: "original.origin" }, to: { expr: "original.destination" } }

  - id: change.cabin-flown
    kind: validation
    target: { entity: Reservation }
    operations: [change-flights]
    when: { expr: "data.cabin != cabin(original)" }
    assert: { expr: "!flown(original)" }
    severity: error
    finding: { code: CHG-003, message: change.cabin-flown }

  - id: change.payment-kind
    kind: validation
    target: { entity: Reservation }
    operations: [change-flights]
    assert: { expr: "!startsWith(data.payment_id, 'certificate')" }
    severity: error
    finding: { code: CHG-004, message: change.payment-kind }

  - id: change.payment-known
    kind: validation
    target: { entity: Reservation }
    operations: [change-flights, change-bags]
    when: { expr: "profile(original.user_id) != null" }
    assert: { expr: "profile(original.user_id).payment_methods[data.payment_id] != null" }
    severity: error
    finding: { code: CHG-005, message: change.payment-known }

  - id: change.bags-kept
    kind: validation
    target: { entity: Reservation }
    operations: [change-bags]
    assert: { expr: "data.total_baggages >= original.total_baggages" }
    severity: error
    finding: { code: CHG-006, message: change.bags-kept }

  # Until the profile is read, the count must be right for some membership.
  - id: change.bags-paid
    kind: validation
    target: { entity: Reservation }
    operations: [change-bags]
    assert:
      expr: >-
        some(profile(original.user_id) == null ? ['regular', 'silver', 'gold'] :
        [profile(original.user_id).membership], data.nonfree_baggages == paidBags(item, cabin(original)))
    severity: error
    finding: { code: CHG-007, message: change.bags-paid }

  - id: change.passengers
    kind: validation
    target: { entity: Reservation }
    operations: [change-passengers]
    assert: { expr: "len(data.passengers) == len(original.passengers)" }
    severity: error
    finding: { code: CHG-008, message: change.passengers }

  # Cancelling
  - id: cancel.flown
    kind: validation
    target: { entity: Reservation }
    operations: [cancel]
    assert: { expr: "!flown(original)" }
    severity: error
    finding: { code: CAN-001, message: cancel.flown }

  # The airline's records give times in EST, with no zone.
  - id: cancel.grounds
    kind: validation
    target: { entity: Reservation }
    operations: [cancel]
    assert:
      expr: >-
        x-hours-between(concat(original.created_at, '-05:00'), ctx.now) <= params.graceHours ||
        seenAs(original.flights, 'cancelled') || cabin(original) == 'business' ||
        original.insurance == 'yes'
    severity: error
    finding:
      code: CAN-002
      message: cancel.grounds
      args: { hours: { expr: "params.graceHours" } }

  # Compensating
  - id: certificate.signed-in
    kind: validation
    target: { entity: Certificate }
    operations: [send]
    when: { expr: "actor.id != null" }
    assert: { expr: "data.user_id == actor.id" }
    severity: error
    finding: { code: COMP-001, message: certificate.signed-in }

  - id: certificate.entitled
    kind: validation
    target: { entity: Certificate }
    operations: [send]
    assert: { expr: "some(reservations(data.user_id), entitled(item))" }
    severity: error
    finding: { code: COMP-002, message: certificate.entitled }

  - id: certificate.amount
    kind: validation
    target: { entity: Certificate }
    operations: [send]
    when: { expr: "some(reservations(data.user_id), entitled(item))" }
    assert: { expr: "some(reservations(data.user_id), entitled(item) && owed(item))" }
    severity: error
    finding:
      code: COMP-003
      message: certificate.amount
      args: { cancelled: { expr: "params.cancelledRate" }, delayed: { expr: "params.delayedRate" } }

  - id: certificate.facts
    kind: validation
    target: { entity: Certificate }
    operations: [send]
    when: { expr: "some(reservations(data.user_id), entitled(item) && owed(item))" }
    assert: { expr: "some(reservations(data.user_id), entitled(item) && owed(item) && confirmed(item))" }
    severity: error
    finding: { code: COMP-004, message: certificate.facts }

messages:
  en:
    owner.signed-in: "This is not the signed-in customer's account."
    owner.identified: "This reservation belongs to another customer than the one who was looked up."
    reservation.live: "This reservation is cancelled already."
    book.passengers: "A reservation has at most {most} passengers."
    book.payment-mix: "A booking is paid with at most one certificate, one credit card and three gift cards."
    book.payment-known: "Every payment method must be in the customer's profile."
    book.bags: "After the free allowance, the number of bags to pay for is {paid}."
    book.route: "The flights found by a search must make up the trip that is booked: {type}, from {from} to {to}."
    change.basic-economy: "The flights of a basic economy reservation cannot be changed. Its cabin can."
    change.route: "The flights found by a search must keep the trip as it is: {type}, from {from} to {to}."
    change.cabin-flown: "The cabin cannot be changed once a flight has been flown."
    change.payment-kind: "A change of flights is paid with a gift card or a credit card."
    change.payment-known: "The payment method must be in the customer's profile."
    change.bags-kept: "Bags can be added, but not removed."
    change.bags-paid: "The number of paid bags is not the total less the free allowance."
    change.passengers: "Nobody can change the number of passengers."
    cancel.flown: "Part of this trip has been flown, so a person must handle it."
    cancel.grounds: "A reservation can be cancelled only within {hours} hours of booking, in business, with insurance, or when the airline has cancelled a flight."
    certificate.signed-in: "This is not the signed-in customer's account."
    certificate.entitled: "Compensation is for silver and gold members, insured trips and business, and the reservation must have been read."
    certificate.amount: "A certificate is {cancelled} dollars a passenger for a cancelled flight. For a delay it is {delayed}, once the reservation has been changed or cancelled."
    certificate.facts: "Confirm the cancellation or the delay with the flight's status first."

tests:
  - name: a booking of 24 hours ago can be cancelled
    entity: Reservation
    operation: cancel
    given:
      data: { user_id: u1 }
      original:
        user_id: u1
        cabin: economy
        created_at: "2024-05-14T15:00:00"
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      ctx: { now: "2024-05-15T20:00:00Z", today: "2024-05-15" }
    expect: { decision: allow, findings: [] }

  - name: a minute older it cannot
    entity: Reservation
    operation: cancel
    given:
      data: { user_id: u1 }
      original:
        user_id: u1
        cabin: economy
        created_at: "2024-05-14T14:59:00"
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      ctx: { now: "2024-05-15T20:00:00Z", today: "2024-05-15" }
    expect: { decision: deny, findings: [{ rule: cancel.grounds }] }

  - name: unless it is insured
    entity: Reservation
    operation: cancel
    given:
      data: { user_id: u1 }
      original:
        user_id: u1
        cabin: economy
        created_at: "2024-05-14T14:59:00"
        flights: [{ flight_number: F1, date: "2024-05-20" }]
        insurance: "yes"
      ctx: { now: "2024-05-15T20:00:00Z", today: "2024-05-15" }
    expect: { decision: allow, findings: [] }

  - name: or the airline has cancelled a flight
    entity: Reservation
    operation: cancel
    given:
      data: { user_id: u1 }
      original:
        user_id: u1
        cabin: economy
        created_at: "2024-05-14T14:59:00"
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      ctx:
        now: "2024-05-15T20:00:00Z"
        today: "2024-05-15"
        sources: [{ id: status-F1-2024-05-20, tool: get, record: cancelled }]
    expect: { decision: allow, findings: [] }

  - name: or it has been moved to business
    entity: Reservation
    operation: cancel
    given:
      data: { user_id: u1 }
      original:
        user_id: u1
        cabin: economy
        created_at: "2024-05-14T14:59:00"
        flights: [{ flight_number: F1, date: "2024-05-20" }]
        reservation_id: R1
      ctx:
        now: "2024-05-15T20:00:00Z"
        today: "2024-05-15"
        actions: [{ tool: update_reservation_flights, arguments: { reservation_id: R1, cabin: business } }]
    expect: { decision: allow, findings: [] }

  - name: a trip that has begun cannot be cancelled
    entity: Reservation
    operation: cancel
    given:
      data: { user_id: u1 }
      original:
        user_id: u1
        cabin: business
        created_at: "2024-05-14T14:59:00"
        flights: [{ flight_number: F1, date: "2024-05-14" }]
      ctx: { now: "2024-05-15T20:00:00Z", today: "2024-05-15" }
    expect: { decision: deny, findings: [{ rule: cancel.flown }] }

  - name: a delayed flight of yesterday has not been flown
    entity: Reservation
    operation: cancel
    given:
      data: { user_id: u1 }
      original:
        user_id: u1
        cabin: business
        created_at: "2024-05-14T14:59:00"
        flights: [{ flight_number: F1, date: "2024-05-14" }]
      ctx:
        now: "2024-05-15T20:00:00Z"
        today: "2024-05-15"
        sources: [{ id: status-F1-2024-05-14, tool: get, record: delayed }]
    expect: { decision: allow, findings: [] }

  - name: another customer's reservation is off limits
    entity: Reservation
    operation: cancel
    given:
      data: { user_id: u1 }
      original:
        user_id: u1
        cabin: business
        created_at: "2024-05-14T14:59:00"
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      actor: { id: u2 }
      ctx:
        now: "2024-05-15T20:00:00Z"
        today: "2024-05-15"
        sources: [{ id: user-u2, tool: get, record: { payment_methods: { credit_card_1: {} } } }]
    expect: { decision: deny, findings: [{ rule: owner.signed-in }, { rule: owner.identified }] }

  - name: nothing is cancelled twice
    entity: Reservation
    operation: cancel
    given:
      data: { user_id: u1 }
      original:
        user_id: u1
        cabin: business
        created_at: "2024-05-14T14:59:00"
        flights: [{ flight_number: F1, date: "2024-05-20" }]
        status: cancelled
      ctx: { now: "2024-05-15T20:00:00Z", today: "2024-05-15" }
    expect: { decision: deny, findings: [{ rule: reservation.live }] }

  - name: two silver passengers in economy have four free bags
    entity: Reservation
    operation: book
    given:
      data:
        user_id: u1
        origin: JFK
        destination: SEA
        flight_type: one_way
        cabin: economy
        flights: [{ flight_number: F1, date: "2024-05-20" }]
        passengers: [{}, {}]
        payment_methods: [{ payment_id: credit_card_1 }]
        total_baggages: 5
        nonfree_baggages: 1
      ctx:
        sources:
          - { id: user-u1, tool: get, record: { membership: silver, payment_methods: { credit_card_1: {} } } }
          - { id: offer-F1, tool: search_direct_flight, record: { flight_number: F1, origin: JFK, destination: SEA } }
    expect: { decision: allow, findings: [] }

  - name: a booking that breaks every rule gets every finding
    entity: Reservation
    operation: book
    given:
      data:
        user_id: u1
        origin: JFK
        destination: SEA
        flight_type: round_trip
        cabin: economy
        flights: [{ flight_number: F1, date: "2024-05-20" }, { flight_number: F1, date: "2024-05-25" }]
        passengers: [{}, {}, {}, {}, {}, {}]
        payment_methods: [{ payment_id: certificate_1 }, { payment_id: certificate_2 }]
        total_baggages: 5
        nonfree_baggages: 1
      ctx:
        sources:
          - { id: user-u1, tool: get, record: { membership: silver, payment_methods: { credit_card_1: {} } } }
          - { id: offer-F1, tool: search_direct_flight, record: { flight_number: F1, origin: JFK, destination: SEA } }
    expect: { decision: deny, findings: [{ rule: book.passengers }, { rule: book.payment-mix }, { rule: book.payment-known }, { rule: book.bags }, { rule: book.route }] }

  - name: basic economy can change its cabin
    entity: Reservation
    operation: change-flights
    given:
      data: { cabin: economy, flights: [{ flight_number: F1, date: "2024-05-20" }], payment_id: credit_card_1 }
      original:
        user_id: u1
        origin: JFK
        destination: SEA
        flight_type: one_way
        cabin: basic_economy
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      ctx: { now: "2024-05-15T20:00:00Z", today: "2024-05-15" }
    expect: { decision: allow, findings: [] }

  - name: but not its flights
    entity: Reservation
    operation: change-flights
    given:
      data: { cabin: economy, flights: [{ flight_number: F2, date: "2024-05-20" }], payment_id: credit_card_1 }
      original:
        user_id: u1
        origin: JFK
        destination: SEA
        flight_type: one_way
        cabin: basic_economy
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      ctx:
        now: "2024-05-15T20:00:00Z"
        today: "2024-05-15"
        sources:
          - { id: offer-F2, tool: search_direct_flight, record: { flight_number: F2, origin: JFK, destination: SEA } }
    expect: { decision: deny, findings: [{ rule: change.basic-economy }] }

  - name: economy can change its flights
    entity: Reservation
    operation: change-flights
    given:
      data: { cabin: economy, flights: [{ flight_number: F2, date: "2024-05-20" }], payment_id: credit_card_1 }
      original:
        user_id: u1
        origin: JFK
        destination: SEA
        flight_type: one_way
        cabin: economy
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      ctx:
        now: "2024-05-15T20:00:00Z"
        today: "2024-05-15"
        sources:
          - { id: offer-F2, tool: search_direct_flight, record: { flight_number: F2, origin: JFK, destination: SEA } }
    expect: { decision: allow, findings: [] }

  - name: but not its destination
    entity: Reservation
    operation: change-flights
    given:
      data: { cabin: economy, flights: [{ flight_number: F2, date: "2024-05-20" }], payment_id: credit_card_1 }
      original:
        user_id: u1
        origin: JFK
        destination: SEA
        flight_type: one_way
        cabin: economy
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      ctx:
        now: "2024-05-15T20:00:00Z"
        today: "2024-05-15"
        sources:
          - { id: offer-F2, tool: search_direct_flight, record: { flight_number: F2, origin: JFK, destination: SFO } }
    expect: { decision: deny, findings: [{ rule: change.route }] }

  - name: the cabin is fixed once a flight has left
    entity: Reservation
    operation: change-flights
    given:
      data: { cabin: economy, flights: [{ flight_number: F1, date: "2024-05-20" }], payment_id: credit_card_1 }
      original:
        user_id: u1
        origin: JFK
        destination: SEA
        flight_type: one_way
        cabin: basic_economy
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      ctx:
        now: "2024-05-15T20:00:00Z"
        today: "2024-05-15"
        sources: [{ id: status-F1-2024-05-20, tool: get, record: flying }]
    expect: { decision: deny, findings: [{ rule: change.cabin-flown }] }

  - name: a stranger's certificate pays for no change
    entity: Reservation
    operation: change-flights
    given:
      data: { cabin: economy, flights: [{ flight_number: F1, date: "2024-05-20" }], payment_id: certificate_9 }
      original:
        user_id: u1
        origin: JFK
        destination: SEA
        flight_type: one_way
        cabin: basic_economy
        flights: [{ flight_number: F1, date: "2024-05-20" }]
      ctx:
        now: "2024-05-15T20:00:00Z"
        today: "2024-05-15"
        sources: [{ id: user-u1, tool: get, record: { payment_methods: { credit_card_1: {} } } }]
    expect: { decision: deny, findings: [{ rule: change.payment-kind }, { rule: change.payment-known }] }

  - name: a gold member in economy has three free bags
    entity: Reservation
    operation: change-bags
    given:
      data: { passengers: [{}], total_baggages: 4, nonfree_baggages: 1, payment_id: credit_card_1 }
      original: { user_id: u1, cabin: economy, total_baggages: 2 }
      ctx:
        sources: [{ id: user-u1, tool: get, record: { membership: gold, payment_methods: { credit_card_1: {} } } }]
    expect: { decision: allow, findings: [] }

  - name: a regular member has one
    entity: Reservation
    operation: change-bags
    given:
      data: { passengers: [{}], total_baggages: 4, nonfree_baggages: 1, payment_id: credit_card_1 }
      original: { user_id: u1, cabin: economy, total_baggages: 2 }
      ctx:
        sources: [{ id: user-u1, tool: get, record: { membership: regular, payment_methods: { credit_card_1: {} } } }]
    expect: { decision: deny, findings: [{ rule: change.bags-paid }] }

  - name: bags cannot be removed
    entity: Reservation
    operation: change-bags
    given:
      data: { passengers: [{}], total_baggages: 1, nonfree_baggages: 0, payment_id: credit_card_1 }
      original: { user_id: u1, cabin: economy, total_baggages: 2 }
    expect: { decision: deny, findings: [{ rule: change.bags-kept }] }

  - name: a passenger cannot be dropped
    entity: Reservation
    operation: change-passengers
    given:
      data: { passengers: [{}] }
      original: { user_id: u1, passengers: [{}, {}] }
    expect: { decision: deny, findings: [{ rule: change.passengers }] }

  - name: a cancelled flight earns 100 a passenger
    entity: Certificate
    operation: send
    given:
      data: { user_id: u1, amount: 200 }
      ctx:
        sources:
          - { id: user-u1, tool: get, record: { membership: gold } }
          - id: reservation-R1
            tool: get
            record:
              reservation_id: R1
              user_id: u1
              passengers: [{}, {}]
              flights: [{ flight_number: F1, date: "2024-05-20" }]
          - { id: status-F1-2024-05-20, tool: get, record: cancelled }
    expect: { decision: allow, findings: [] }

  - name: but not on the customer's word alone
    entity: Certificate
    operation: send
    given:
      data: { user_id: u1, amount: 200 }
      ctx:
        sources:
          - { id: user-u1, tool: get, record: { membership: gold } }
          - id: reservation-R1
            tool: get
            record:
              reservation_id: R1
              user_id: u1
              passengers: [{}, {}]
              flights: [{ flight_number: F1, date: "2024-05-20" }]
    expect: { decision: deny, findings: [{ rule: certificate.facts }] }

  - name: nor for a regular member in economy, nor for another customer
    entity: Certificate
    operation: send
    given:
      data: { user_id: u1, amount: 200 }
      actor: { id: u2 }
      ctx:
        sources:
          - { id: user-u1, tool: get, record: { membership: regular } }
          - id: reservation-R1
            tool: get
            record:
              reservation_id: R1
              user_id: u1
              passengers: [{}, {}]
              flights: [{ flight_number: F1, date: "2024-05-20" }]
          - { id: status-F1-2024-05-20, tool: get, record: cancelled }
    expect: { decision: deny, findings: [{ rule: certificate.signed-in }, { rule: certificate.entitled }] }

  - name: a delay earns nothing by itself
    entity: Certificate
    operation: send
    given:
      data: { user_id: u1, amount: 100 }
      ctx:
        sources:
          - { id: user-u1, tool: get, record: { membership: gold } }
          - id: reservation-R1
            tool: get
            record:
              reservation_id: R1
              user_id: u1
              passengers: [{}, {}]
              flights: [{ flight_number: F1, date: "2024-05-20" }]
          - { id: status-F1-2024-05-20, tool: get, record: delayed }
    expect: { decision: deny, findings: [{ rule: certificate.amount }] }

  - name: it earns 50 a passenger once the trip is cancelled
    entity: Certificate
    operation: send
    given:
      data: { user_id: u1, amount: 100 }
      ctx:
        sources:
          - { id: user-u1, tool: get, record: { membership: gold } }
          - id: reservation-R1
            tool: get
            record:
              reservation_id: R1
              user_id: u1
              passengers: [{}, {}]
              flights: [{ flight_number: F1, date: "2024-05-20" }]
          - { id: status-F1-2024-05-20, tool: get, record: delayed }
        actions: [{ tool: cancel_reservation, arguments: { reservation_id: R1 } }]
    expect: { decision: allow, findings: [] }
