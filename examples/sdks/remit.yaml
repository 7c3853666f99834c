remit: 1
tools:
  weather:
    description: Tell the weather in a city.
    effect: read
    arguments: { city: { type: string } }
