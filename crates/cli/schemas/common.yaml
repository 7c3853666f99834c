# Definitions for the files beside this one. All are JSON Schema, with the short forms that
# `src/schemas.rs` describes.

# An id needs no quotes.
text: { type: [string, number] }
scalar: { type: [string, number, boolean] }
texts: { anyOf: [{ $ref: text }, { type: [array, "null"], items: { $ref: text } }] }
count: { type: integer, minimum: 0 }
duration: { type: string, pattern: '^\s*([0-9.]+\s*[a-z]+\s*)+$', examples: [30s, 5m, 24h, 365d] }
usd: { type: [string, number], examples: ["0.25"] }
values: { type: [object, "null"] }
format: { description: The format of this file., enum: [1] }

# Field maps

fields:
  type: [object, "null"]
  additionalProperties: { $ref: field }
field:
  properties:
    optional: &optional { description: Whether it may be left out. By default it is required., type: boolean }
    <<: &keywords
      type:
        description: The type of the value, or a list of types.
        anyOf: [{ $ref: typeName }, { type: array, items: { $ref: typeName } }]
      enum: { description: The values that are allowed., type: array }
      const: { description: The one value that is allowed. }
      description: { description: What the model is told about it., $ref: text }
      title: { description: A short name for it., $ref: text }
      default: { description: The value that stands for none. Remit does not fill it in. }
      examples: { description: Sample values., type: array }
      format:
        description: The form that text must have.
        type: string
        examples: [date, date-time, time, duration, email, hostname, ipv4, ipv6, uri, uuid]
      anyOf: { description: At least one of these must fit., $ref: schemas }
      oneOf: { description: Exactly one of these must fit., $ref: schemas }
      allOf: { description: All of these must fit., $ref: schemas }
      not: { description: This must not fit., $ref: schema }
      if: { description: Chooses between `then` and `else`., $ref: schema }
      then: { description: Must fit if `if` does., $ref: schema }
      else: { description: Must fit if `if` does not., $ref: schema }
      deprecated: { description: Marks it as going out of use., type: boolean }
      $comment: { description: A note for whoever reads the schema., $ref: text }
      readOnly: { description: Marks it as not to be changed., type: boolean }
      minLength: { description: The fewest characters., $ref: bound }
      maxLength: { description: The most characters., $ref: bound }
      pattern: { description: A regular expression that text must match., $ref: text }
      contentEncoding: { description: "How the text is encoded, such as `base64`.", type: string }
      contentMediaType: { description: The media type of the text., type: string }
      minimum: { description: The least number., $ref: bound }
      maximum: { description: The greatest number., $ref: bound }
      exclusiveMinimum: { description: The number must be above this., $ref: bound }
      exclusiveMaximum: { description: The number must be below this., $ref: bound }
      multipleOf: { description: The number must be a multiple of this., $ref: bound }
      items: { description: The schema of each element., $ref: schema }
      prefixItems: { description: The schemas of the first elements., $ref: schemas }
      minItems: { description: The fewest elements., $ref: bound }
      maxItems: { description: The most elements., $ref: bound }
      uniqueItems: { description: Whether the elements must differ., type: boolean }
      contains: { description: Some element must fit this., $ref: schema }
      minContains: { description: The fewest elements that fit `contains`., $ref: bound }
      maxContains: { description: The most elements that fit `contains`., $ref: bound }
      unevaluatedItems: { description: The schema of the elements that no keyword covers., $ref: schema }
      properties: { description: The schema of each member., $ref: namedSchemas }
      required: { description: The members that must be there., type: array, items: { $ref: text } }
      additionalProperties: { description: "The schema of other members, or `false` for none.", $ref: schema }
      patternProperties: { description: Schemas for the members whose names match., $ref: namedSchemas }
      propertyNames: { description: The schema of the members' names., $ref: schema }
      minProperties: { description: The fewest members., $ref: bound }
      maxProperties: { description: The most members., $ref: bound }
      dependentRequired: { description: The members that another one calls for., type: object }
      dependentSchemas: { description: The schemas that a member calls for., $ref: namedSchemas }
      unevaluatedProperties: { description: The schema of the members that no keyword covers., $ref: schema }
  patternProperties: &extensions { ^x-: {} }
answerField:
  properties:
    optional: *optional
    from: { description: The path in a record or in a document's facts that supports it. By default its name., $ref: text }
    stated_as: { description: "The forms in which a quote must state it, each with one `{value}`.", $ref: texts }
    derived: { description: "Whether it is worked out from sources, so that its support is `unchecked`.", type: boolean }
    prose: { description: "Whether it is free words, which need no claim and are never evidence.", type: boolean }
    <<: *keywords
  patternProperties: *extensions
schema:
  anyOf: [{ type: boolean }, { properties: *keywords, patternProperties: *extensions }]
schemas: { type: array, items: { $ref: schema } }
namedSchemas: { type: object, additionalProperties: { $ref: schema } }
typeName: { enum: [string, number, integer, boolean, object, array, "null", null] }
bound: { type: [number, string] }

# Requests, in scenarios and evals

input: { description: The values of the contract's `input` fields., $ref: values }
actor:
  description: Who asks.
  type: [object, "null"]
  properties:
    id: { description: The actor's id., type: [string, number, "null"] }
    roles: { description: The roles that the actor has., type: [array, "null"], items: { $ref: text } }
    tenant: { description: The actor's organisation., type: [string, number, "null"] }
grants:
  description: Writes that the host authorizes in advance. Each covers one.
  type: [array, "null"]
  items:
    anyOf:
      - { description: A tool's name., type: string }
      - required: [tool]
        properties:
          tool: { description: The tool's name., type: string }
          arguments: { description: The write must have exactly these values for these arguments., $ref: values }
          resolutions: { $ref: resolutions }
resolutions:
  description: The findings of rules that are resolved.
  type: [array, "null"]
  items:
    required: [rule, type]
    properties:
      rule: { description: The rule's id., type: string }
      type: { description: "`acknowledge` for a warning, `accept-risk` for an error.", enum: [acknowledge, accept-risk] }
      justification: { description: Why the risk is accepted., $ref: text }
read_only: { description: "Whether every write is ruled out, granted or not.", type: boolean }
locale: { description: "The language of the rules' messages, such as `de-CH`.", type: [string, "null"] }
now:
  description: "The time that dates evidence, rules and prices. By default the real one."
  type: [string, "null"]
  examples: ["2026-03-04T10:00:00Z"]
results:
  description: "What stands in for back ends that reach outside. Entries that match are used in order, and the last repeats."
  type: [array, "null"]
  items:
    required: [tool]
    properties:
      tool: { description: The tool's name., type: string }
      arguments: { description: "It matches a call that has these arguments, among others.", type: object }
      result: { description: What the tool returns. }
      error: { description: The error that it gives instead., $ref: text }
      unknown: { description: "Whether the error leaves a write's fate unknown, as a time-out does.", type: boolean }
