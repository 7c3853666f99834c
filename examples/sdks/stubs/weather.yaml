remit: 1
name: weather
version: 1
scripts:
  - assistant: weather
    message: Is it warmer in Oslo or in Rome?
    turns:
      - calls:
          - { tool: weather, arguments: { city: Oslo } }
          - { tool: weather, arguments: { city: Rome } }
        usage: { input: 120, output: 30 }
      - text: Rome is warmer.
        usage: { input: 60, cache_read: 120, output: 5 }

  - assistant: weather
    message: Are you there?
    turns:
      - error: { status: 429, retry_after: 10ms }
      - { text: I am now., delay: 50ms }
