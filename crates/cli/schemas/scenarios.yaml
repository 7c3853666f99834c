title: Remit scenarios
description: "`scenarios/*.yaml`: requests that `remit test` plays against a stub, each with what must come of it."
required: [scenarios]
properties:
  assistant: &assistant { description: The assistant's name., $ref: text }
  stub: &stub { description: "The stub, as `NAME@VERSION`. By default the project's only one.", $ref: text }
  defaults: { description: Members for each scenario that does not give its own., $ref: scenario }
  scenarios: { description: "The scenarios. Each needs `name`, `message` and `expect`.", type: [array, "null"], items: { $ref: scenario } }

definitions:
  exchange:
    required: [message, expect]
    properties: &exchange
      message: { description: The user's words., $ref: scalar }
      input: { $ref: input }
      actor: { $ref: actor }
      grants: { $ref: grants }
      read_only: { $ref: read_only }
      conversation: { description: Runs that name one conversation share history and sources., $ref: text }
      key: { description: A request that repeats a key gets that run's result., $ref: text }
      locale: { $ref: locale }
      now: { $ref: now }
      confirm:
        description: "Answers the first pause: `true`, `false`, or a yes with resolutions."
        anyOf:
          - type: [boolean, "null"]
          - { required: [resolutions], properties: { resolutions: { $ref: resolutions } } }
      approve:
        description: Answers the first pause for an approver. If the answer is refused, the pause stays open.
        required: [actor]
        properties:
          actor: { $ref: actor }
          confirm: { description: Whether they approve., type: boolean, default: true }
          resolutions: { $ref: resolutions }
      results: { $ref: results }
      expect: { $ref: expect }
  scenario:
    type: [object, "null"]
    properties:
      name: { description: What the scenario shows., $ref: text }
      assistant: *assistant
      stub: *stub
      then:
        description: "Further requests of the same conversation. Each takes `actor`, `input` and `now` from the one before."
        type: [array, "null"]
        items: { $ref: exchange }
      <<: *exchange
  expect:
    description: "What the result must hold. What is left out is not compared, and lists must match exactly."
    required: [outcome]
    properties:
      outcome:
        description: How the run ends.
        enum: [answered, acted, clarified, declined, handed-off, stopped, refused, awaiting-confirmation, failed]
      reason: { description: "Why, such as `rule_denied`. Null expects none.", type: [string, "null"] }
      label: { description: What the last done write is called. Null expects none., type: [string, number, "null"] }
      fields: { description: Some of the answer's fields. Null expects a field to be absent., $ref: values }
      spent:
        description: Some of what the run used.
        properties:
          attempts: { description: "Steps, allowed or rejected.", $ref: count }
          tool_calls: { description: Calls that ran., $ref: count }
          reads: { description: Calls with effect `read`., $ref: count }
          input_tokens: { description: "Input tokens, cached ones included.", $ref: count }
          output_tokens: { description: Output tokens., $ref: count }
          cost_usd: { description: "The exact cost, or null if it is unknown.", type: [string, number, "null"] }
      tools: { description: "Each call that ran, in order.", $ref: texts }
      sources: { description: "Each source read, once.", $ref: texts }
      cited: { description: "The claims' sources, once each.", $ref: texts }
      rejected: { description: "The codes of all steps, in order.", $ref: texts }
      actions: { description: The status of each write., type: array, items: { enum: [done, rejected, denied, failed, unknown, awaiting] } }
      findings: { description: The codes of the writes' blocking findings., $ref: texts }
      requests:
        description: Each request that an `http` tool would have sent, in order.
        type: [array, "null"]
        items:
          properties:
            method: { description: The method., type: string }
            url: { description: "The whole URL or, if it starts with `/`, the path and the query.", type: string }
            headers: { description: Some of the headers. Null expects one to be absent., $ref: values }
            body: { description: The whole JSON body. Null expects none. }
