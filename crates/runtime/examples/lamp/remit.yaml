remit: 1
tools:                # with no back end, so the application runs them
  lamp.read:
    description: See whether the lamp is on.
    effect: read
    source: { id: lamp }
  lamp.switch:
    description: Switch the lamp on or off.
    effect: write
    arguments: { "on": { type: boolean } }
    changes: lamp
    summary: "Set the lamp to {args.on}"
    source: { id: lamp }
