title: A Remit contract
description: "`assistants/*.yaml`: which tools an assistant may use, and how far."
required: [tools, limits]
properties:
  name: { description: What requests and the run log call it. By default the file's name., $ref: text }
  version: { description: The contract's version. By default 1., $ref: count }
  job: { description: "What the assistant is for, as the model is told.", $ref: text }
  instructions: { description: Further words for the model., $ref: text }
  instructions_file: { description: "In place of `instructions`, a file of them, relative to `remit.yaml`.", type: string }
  model: { description: "`PROVIDER/NAME`. Live runs and costs need it.", type: string }
  fallback: { description: "Further models, as `PROVIDER/NAME`. They are asked in order while the provider of `model` is down.", $ref: texts }
  input: { description: A JSON Schema for each field that the host sends with a request., $ref: fields }
  tools:
    description: The closed set. A call of any other tool ends the run.
    type: [array, "null"]
    items:
      anyOf:
        - { description: A tool's name., type: string }
        - required: [tool]
          properties:
            tool: { description: The tool's name., type: string }
            authorize:
              description: "For a write with no grant: `confirm` pauses for a person, `grant` rejects it, and `always` leaves the asking to the application."
              enum: [confirm, grant, always]
              default: confirm
            untraced:
              description: "For a write with a value that lacks its `origin`: `pause` asks a person, and `reject` does not."
              enum: [pause, reject]
              default: pause
            approvers: { description: "For a write, the roles that are asked about blocking findings which the actor may not resolve.", $ref: texts }
            quotas:
              description: "For a write, limits that hold across runs. Each has `count`, or `sum` and `max`."
              type: [array, "null"]
              items:
                required: [per, by]
                properties:
                  per: { description: "How often it starts afresh, by the calendar.", enum: [hour, day, month] }
                  by: { description: Whose writes count together., enum: [actor, tenant, all] }
                  count: { description: The most writes., $ref: count }
                  sum: { description: The path of the argument that is added up., type: string }
                  max: { description: The most that the sum may come to., type: [string, number] }
            roles: { description: The actor needs one of these., $ref: texts }
  rulesets: { description: The ids of the rulesets that the built-in rule tools may see., $ref: texts }
  limits:
    description: What each run may use.
    required: [tool_calls]
    properties:
      tool_calls: { description: Calls that run., $ref: count }
      attempts: { description: "Steps, allowed or rejected. By default `tool_calls` + 4.", type: integer, minimum: 1 }
      reads: { description: Calls with effect `read`., $ref: count }
      cost_usd: { description: "What the model costs, in US dollars.", $ref: usd }
      time: { description: "The real clock, less pauses. By default `120s`.", $ref: duration }
      output_tokens: { description: Tokens in each reply., type: integer, minimum: 1, default: 4096 }
      result_bytes: { description: How much of each result the model is shown., type: integer, minimum: 1, default: 65536 }
  evidence:
    description: How an answer's claims are checked.
    type: [object, "null"]
    properties:
      max_age: { description: A document that was last updated longer ago is outdated., $ref: duration }
      reread_after: { description: A record from an earlier run is outdated once it was read this long ago. By default `5m`., $ref: duration }
      figures: { description: Whether each figure in the answer's text must have a source., type: boolean, default: true }
      text: { description: "Whether every text that a user would see is checked, for its figures and its statements of action.", type: boolean, default: false }
      links:
        description: Whether each link in the assistant's text must come from the user, the instructions or a trusted path.
        anyOf:
          - type: boolean
          - properties:
              allow: { description: "Links that need no origin. `*` matches within one name.", $ref: texts }
      strict: { description: "Whether `quoted` and `unchecked` reject, as `fail` does.", type: boolean, default: false }
  answer:
    description: "A JSON Schema for each field of the answer. With none, plain text is the answer, and only `evidence.text` checks it."
    type: object
    minProperties: 1
    additionalProperties: { $ref: answerField }
  reply: { description: A template over `fields` and `input` that is shown in place of the model's text., $ref: text }
  confirm_by_message: { description: Whether a message that is only a yes confirms the conversation's pause., type: boolean, default: false }
  failure_patterns: { description: "Regular expressions. A tool's result that matches one is a failure.", $ref: texts }
