title: A Remit project
description: "`remit.yaml`: the settings, and the tools that exist."
properties:
  store: { description: "Where runs are kept: `sqlite:PATH` or `postgres://…`. REMIT_STORE overrides it.", type: string, default: "sqlite:.remit/remit.db" }
  retention: { description: "How long working state is kept, and a confirmation can be answered. By default `24h`.", $ref: duration }
  timezone: { description: The IANA zone in which days begin., type: string, default: UTC }
  price_table: { description: "The path of a data file of genai-prices, whose prices replace those built in.", type: string }
  languages:
    description: The project's own sentences and words, by the code of their language.
    type: [object, "null"]
    additionalProperties:
      properties:
        sentences: { description: "Replacements for Remit's own sentences, by their keys.", type: object, additionalProperties: { $ref: text } }
        titles: { description: "What each tool, argument or field is called.", type: object, additionalProperties: { $ref: text } }
        "yes": { description: What a user writes to confirm a pause., $ref: texts }
        polite: { description: What may stand beside a yes., $ref: texts }
        words: { description: Additions to the words that announce a write., type: object }
  spend:
    description: "A cap on live spend, or a list of them."
    anyOf: [{ $ref: spend }, { type: array, minItems: 1, items: { $ref: spend } }]
  webhook:
    description: Where the server reports new pauses and unknown writes.
    required: [url, secret]
    properties:
      url: { description: The URL that each is posted to., type: string }
      secret:
        description: The secret that signs them.
        required: [env]
        properties:
          env: { description: The variable of the server's environment that holds it., type: string }
  auth:
    description: The JWTs that the server accepts.
    required: [jwks, issuer, audience]
    properties:
      jwks: { description: The URL or file of the key set., type: string }
      issuer: { description: What `iss` must be., $ref: text }
      audience: { description: "`aud` must hold this, or one of these.", $ref: texts }
      url: { description: The server's address as MCP clients see it. By default each request tells., type: string }
      scopes: { description: The OAuth scopes that MCP clients are told to ask for., $ref: texts }
      claims:
        description: Which claims name the actor.
        properties:
          id: { description: The claim that gives the actor's id., type: string, default: sub }
          roles: { description: The claim that gives the roles., type: string, default: roles }
          tenant: { description: The claim that gives the tenant. By default none., type: string }
  providers:
    description: "Where models are served, by name. `anthropic` and `openai` are built in; another needs `api`, `url` and `key`."
    type: [object, "null"]
    additionalProperties: { $ref: provider }
  databases:
    description: The databases by name. Each needs a `url` or a `seed`.
    type: [object, "null"]
    additionalProperties:
      properties:
        url: { description: "What real runs use: `sqlite:PATH` or `postgres://…`. With none, each process runs on a copy of the seed.", type: string }
        seed: { description: "A SQL script or SQLite file, of which each test gets a fresh copy.", type: string }
        test_url: { description: What tests use where a copy of the seed cannot serve., type: string }
  collections:
    description: The folders of documents by name.
    type: [object, "null"]
    additionalProperties:
      required: [path]
      properties:
        path: { description: "The folder, relative to this file.", $ref: text }
        encoding: { description: "That of text files which are neither UTF-8 nor UTF-16, such as `windows-1252`. By default it is guessed.", $ref: text }
  mcp_servers:
    description: The MCP servers by name.
    type: [object, "null"]
    additionalProperties:
      anyOf:
        - required: [command]
          properties:
            command: { description: The program that serves on its standard input., $ref: command }
            env: { $ref: env }
        - required: [url]
          properties:
            url: { description: The server's address., type: string }
            headers: { $ref: headers }
  tools:
    description: The tools by name. A contract says which of them an assistant may use.
    type: [object, "null"]
    additionalProperties: { $ref: tool }

definitions:
  spend:
    required: [usd, per]
    properties:
      usd: { description: The cap in US dollars., $ref: usd }
      per: { description: How often it starts afresh., enum: [day, month, total] }
      by: { description: Whose spend it adds up., enum: [actor, tenant, all], default: all }
  provider:
    type: [object, "null"]
    properties:
      api: { description: The wire format., enum: [anthropic-messages, openai-responses, openai-chat] }
      url: { description: "The base address, ending at the version, as in `…/v1`.", type: string }
      key:
        description: "`none`, or where the key is kept. Never the key itself."
        anyOf:
          - const: none
          - properties:
              env: { description: The name of the variable that holds it. It is refused when deployed., type: string }
              secret: { description: "`aws:NAME`, `vault:PATH#FIELD` or `file:PATH`.", type: string }
              ttl: { description: How long a secret is kept before it is read again. By default `5m`., $ref: duration }
      key_header: { description: "The header that carries the key alone, such as `api-key`.", type: string }
      headers: { description: "Further headers for every request. Their values are never shown.", $ref: headers }
      prices:
        description: "`free`, or each model's prices in USD per million tokens."
        anyOf:
          - const: free
          - type: object
            additionalProperties:
              required: [input, output]
              properties:
                input: { description: The price of input., $ref: usd }
                output: { description: The price of output., $ref: usd }
                cache_read: { description: The price of input that is read from the cache., $ref: usd }
                cache_write: { description: The price of input that is written to the cache., $ref: usd }
      stream: { description: Whether to ask for streamed replies., type: boolean }
      small_model: { description: "Whether to ask for one call at a time, and a last turn with a schema and no tools.", type: boolean }
      strict: { description: Turns strict tools on or off., type: boolean }
      output_cap: { description: "The request member that caps output, such as `max_tokens`.", type: string }
      context_window: { description: "The context window of its models in tokens, in place of the published one.", type: integer, minimum: 256 }
      options: { description: "Further members for every request, such as `temperature`.", $ref: values }

  tool:
    properties:
      description: { description: What the model is told that the tool does., $ref: text }
      effect: { description: "`none` is for a calculator. Required, except for `query` and `documents`.", enum: [read, write, none] }
      arguments: { description: A JSON Schema for each argument that the model gives., $ref: fields }
      definition: { description: "In place of `arguments`, a file of OpenAI, Anthropic or MCP tool JSON.", type: string }
      bind:
        description: "Arguments that the host supplies, each a path into `actor` or `input`. The model never sees them."
        type: [object, "null"]
        additionalProperties: { type: string, examples: [actor.id, actor.tenant] }
      enabled: { description: "`false` switches the tool off for every assistant.", type: boolean }
      source:
        description: How each record of a result becomes a source. Paths start with `record` or `args`.
        type: [object, "null"]
        properties:
          id: { description: "A template of the source's id. By default `TOOL#N`.", $ref: text }
          hide: { description: "Paths into `record` that are removed before the model or the store sees a result.", $ref: texts }
          about:
            description: "Keys with paths. Each must match the request's input of that name, or else the user's words."
            type: [object, "null"]
            additionalProperties: { type: string }
          current: { description: A path whose value is false once the record is no longer in force., type: string }
          updated: { description: A path to the record's date., type: string }
          owner: { description: A path to who answers for the record., type: string }
          trusted: { description: "The paths for which the back end vouches. One that ends in `~` names the keys of a map.", $ref: texts }
      origin:
        description: Who must have supplied the values under each path into the arguments.
        type: [object, "null"]
        additionalProperties:
          anyOf:
            - $ref: mark
            - required: [from]
              properties:
                from: { $ref: mark }
                allow: { description: "Values that are trusted wherever they come from. `*` matches within one name.", $ref: texts }
      grounded: { description: "Arguments whose values must occur in the user's words, the input or a source already read.", $ref: texts }
      requires: { description: Templates of the sources that must have been read first., $ref: texts }
      changes: { description: "For a write, the template of the source that it alters, which must have been read.", $ref: text }
      repeatable: { description: "For a write that sets a state. It may be repeated in a run once another write has altered its `changes` source.", type: boolean }
      rules:
        description: The rules that are evaluated before every call.
        required: [ruleset, entity, operation]
        properties:
          ruleset: { description: The ruleset's id., type: string }
          entity: { description: The entity that the call is about., type: string }
          operation: { description: "What the call does to it, such as `create`.", type: string }
      label: { description: "For a write, what it is called in the result once it is done.", $ref: text }
      title: { description: "What a customer calls it, in Remit's own sentences.", $ref: text }
      says: { description: "For a write, the words that announce it. By default its name and its label give them.", $ref: texts }
      summary: { description: A template that describes the call to the person who confirms it., $ref: text }
      ends: { description: A successful call ends the run so., enum: [handed-off] }
      safe: &safe { description: "Says that an HTTP request changes nothing, though it is no GET.", type: boolean }
      sql:
        description: Runs one fixed statement.
        required: [database, statement]
        properties:
          database: &database { description: One of the project's `databases`., $ref: text }
          statement: { description: "The SQL, with arguments as parameters such as `:order_id`.", type: string }
          must_change: { description: "For a write, whether changing no row is a failure.", type: boolean }
      query:
        description: "Runs one read-only statement that the model writes, in the argument `sql`."
        required: [database]
        properties: { database: *database }
      http:
        description: Makes one HTTP request.
        required: [url]
        properties:
          method: { description: The method., type: string, default: GET, examples: [GET, POST, PUT, PATCH, DELETE] }
          url: { description: "A template over `args`. Other arguments go in the query of a GET, else in a JSON body.", type: string }
          headers: { description: "Headers, in which `{args.NAME}`, `{actor.id}` and `{token}` are holes. Take a secret from a variable.", $ref: headers }
          query:
            description: "Arguments that go in the query whatever the method, as a list or by their names there."
            anyOf: [{ $ref: texts }, { type: object, additionalProperties: { $ref: text } }]
          body: { description: The argument that is the whole body. The others then go in the query., $ref: text }
          form: { description: "Whether the body is sent as a URL-encoded form, in place of JSON.", type: boolean }
          timeout: { description: How long the request may take. By default `30s`., $ref: duration }
          safe: *safe
      command: { description: "Runs a program, with the arguments as JSON on standard input.", $ref: command }
      mcp:
        description: Calls a tool of an MCP server.
        required: [server, tool]
        properties:
          server: { description: One of the project's `mcp_servers`., $ref: text }
          tool: { description: The tool's name there., $ref: text }
      documents:
        description: Searches or reads a collection.
        required: [collection, action]
        properties:
          collection: { description: One of the project's `collections`., $ref: text }
          action: { description: "`search` takes the argument `query`, and `read` takes `id`.", enum: [search, read] }

  mark:
    description: "`user` is the user or the host, `trusted` is also a trusted path, and `links` asks that of each link in a text."
    enum: [user, trusted, links]
  command:
    anyOf:
      - $ref: argv
      - required: [argv]
        properties:
          argv: { $ref: argv }
          env: { $ref: env }
          timeout: { description: How long the program may take., $ref: duration }
  argv: { description: The program and its arguments. There is no shell., type: array, items: { $ref: scalar } }
  env: { description: Further variables for the program., type: [object, "null"], additionalProperties: { $ref: scalar } }
  headers: { description: Headers of fixed text. Take a secret from a variable., type: [object, "null"], additionalProperties: { $ref: scalar } }
