# What the rules may read: a reservation as the tools return it, with the arguments of a write.
Reservation:
  type: object
  properties:
    reservation_id: { type: string }
    user_id: { type: string }
    status: { type: string }
    origin: { type: string }
    destination: { type: string }
    flight_type: { type: string }
    cabin: { type: string }
    flights: { type: array, items: { type: object } }
    passengers: { type: array, items: { type: object } }
    payment_methods: { type: array, items: { type: object } }
    payment_id: { type: string }
    total_baggages: { type: integer }
    nonfree_baggages: { type: integer }
    insurance: { type: string }
    created_at: { type: string }

Certificate:
  type: object
  properties:
    user_id: { type: string }
    amount: { type: number }
