title: A Remit stub
description: "`stubs/*.yaml`: scripts that stand in for the model."
required: [name, version, scripts]
properties:
  name: { description: The stub's name., $ref: text }
  version: { description: "Raise it when a script changes, since `remit.lock` pins each version.", $ref: count }
  scripts:
    description: One fixed trace for each assistant and message.
    type: [array, "null"]
    items:
      required: [assistant, message, turns]
      properties:
        assistant: { description: The assistant's name., $ref: text }
        message: { description: The user's message., $ref: scalar }
        after: { description: "The previous message of the conversation, where that matters.", $ref: scalar }
        model: { description: "The model that it stands for and is priced as, if not the contract's.", type: string }
        turns: { description: "What the model does, turn by turn. Each has exactly one move.", type: array, items: { $ref: turn } }

definitions:
  turn:
    properties:
      calls:
        description: Calls tools.
        type: array
        items:
          required: [tool]
          properties:
            tool: { description: The project's name for the tool., $ref: text }
            arguments: { description: The arguments. Text stands for arguments that are not JSON. }
      # A script may play a malformed call, so the arguments of the finishing tools are left open.
      answer:
        description: Calls `answer`. Text alone stands for `{ text }`.
        type: &anything [object, string, array, number, boolean]
        additionalProperties: true
        properties:
          text: &words { description: The words for the user. }
          fields: { description: The values of the contract's `answer` fields. }
          claims:
            description: A source for each field.
            items:
              type: *anything
              additionalProperties: true
              properties:
                field: { description: The field's name. }
                source: { description: The id of the source that supports it. }
                quote: { description: "For a document, the words that state the value." }
      clarify: { description: Asks the user for more., $ref: finish }
      decline: { description: Declines the request., $ref: finish }
      hand_off: { description: Hands the request to a person., $ref: finish }
      text: { description: Says plain words., $ref: scalar }
      refusal: { description: "Refuses, as a provider's filter does.", $ref: scalar }
      error:
        description: "The provider fails: a status, the words of a 400, or both."
        anyOf:
          - type: string
          - { type: integer, minimum: 400, maximum: 599 }
          - properties:
              status: { description: The HTTP status., type: integer, minimum: 400, maximum: 599, default: 400 }
              code: { description: "The provider's code, such as `insufficient_quota`.", type: string }
              message: { description: The provider's words., type: string }
              retry_after: { description: "How long the provider says to wait, such as `2s`.", type: string }
      usage:
        description: What the turn consumes. The counts do not overlap.
        properties:
          input: { description: Input tokens that no other member counts., $ref: count }
          output: { description: "Output tokens, reasoning included.", $ref: count }
          cache_read: { description: Input tokens read from the cache., $ref: count }
          cache_write: { description: Input tokens written to the cache for its usual time., $ref: count }
          cache_write_1h: { description: Input tokens written to the cache for an hour., $ref: count }
          audio_input: { description: Input tokens of audio., $ref: count }
          web_searches: { description: Searches that the provider ran itself., $ref: count }
      delay: { description: "How late the reply comes, such as `200ms`.", type: string }
      cut_off: { description: Whether the reply ends at the output cap., type: boolean }
  finish: { type: *anything, additionalProperties: true, properties: { text: *words } }
