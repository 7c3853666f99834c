remit: 1
name: lamp
version: 1
scripts:
  - assistant: lamp
    message: Switch the lamp on.
    turns:
      - calls: [{ tool: lamp.read, arguments: {} }]
      - calls: [{ tool: lamp.switch, arguments: { "on": true } }]
      - answer: { text: The lamp is on., fields: { "on": true }, claims: [{ field: "on", source: lamp }] }
