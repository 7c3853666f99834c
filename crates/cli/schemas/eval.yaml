title: A Remit evaluation
description: "`evals/*.yaml`: questions for a live model, each with the records that a right query gives."
required: [assistant, cases]
properties:
  assistant: { description: The assistant's name. It needs a `query` tool., $ref: text }
  database: { description: The database that a `reference` runs on., $ref: text }
  defaults: { description: Members for each case that does not give its own., $ref: case }
  cases: { description: "The cases. Each needs `message`, and `records` or `reference`.", type: array, minItems: 1, items: { $ref: case } }

definitions:
  case:
    type: [object, "null"]
    properties:
      message: { description: The user's words., $ref: scalar }
      input: { $ref: input }
      actor: { $ref: actor }
      grants: { $ref: grants }
      read_only: { $ref: read_only }
      locale: { $ref: locale }
      now: { $ref: now }
      records: { description: "The right rows. Each is a list, a map or a lone value.", type: [array, "null"] }
      reference: { description: SQL that gives the right rows., type: string }
      ordered: { description: Whether the rows' order counts., type: boolean, default: false }
      results: { $ref: results }
