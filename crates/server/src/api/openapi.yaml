openapi: 3.1.0
info:
  title: Remit
  description: Runs tool-calling assistants under a written contract.
security:
  - bearer: []

paths:
  /v1/runs:
    post:
      operationId: startRun
      summary: Run a request until it ends or pauses
      description: The run goes on if the client hangs up.
      parameters:
        - $ref: "#/components/parameters/Actor"
        - name: Idempotency-Key
          in: header
          description: The request's `key`. A request that repeats it gets that run's result, or resumes it.
          schema: { type: string }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Request" }
            example: { assistant: support, message: "Where is order 8841?", actor: { id: c-17 } }
      responses:
        "200": { $ref: "#/components/responses/Run" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "409": { $ref: "#/components/responses/Conflict" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        default: { $ref: "#/components/responses/Problem" }

  /v1/runs/{run}:
    get:
      operationId: getRun
      summary: The result of a run that has ended or is paused
      parameters:
        - { name: run, in: path, required: true, schema: { type: string } }
        - $ref: "#/components/parameters/Actor"
      responses:
        "200":
          description: The result, until the project's `retention` is up.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Result" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/Conflict" }
        "429": { $ref: "#/components/responses/TooMany" }
        default: { $ref: "#/components/responses/Problem" }

  /v1/conversations/{assistant}/{name}:
    get:
      operationId: getConversation
      summary: A conversation's messages as its user saw them, and its pauses
      parameters:
        - { name: assistant, in: path, required: true, schema: { type: string }, example: support }
        - { name: name, in: path, required: true, schema: { type: string } }
        - $ref: "#/components/parameters/Actor"
      responses:
        "200":
          description: The conversation, until the project's `retention` is up.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Conversation" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/NotFound" }
        "429": { $ref: "#/components/responses/TooMany" }
        default: { $ref: "#/components/responses/Problem" }

  /v1/confirmations:
    get:
      operationId: listConfirmations
      summary: The pauses that the caller may answer, as the run's actor or as an approver
      parameters:
        - $ref: "#/components/parameters/Actor"
      responses:
        "200":
          description: The oldest 1,000.
          content:
            application/json:
              schema:
                type: object
                required: [confirmations, more]
                properties:
                  confirmations: { type: array, items: { $ref: "#/components/schemas/Pause" } }
                  more: { type: boolean, description: Whether there are further ones. }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "429": { $ref: "#/components/responses/TooMany" }
        default: { $ref: "#/components/responses/Problem" }

  /v1/confirmations/{id}:
    post:
      operationId: confirm
      summary: Answer a pause, and go on with the run
      description: A confirmation works once. One with `approvers` is for another person of the tenant who has such a role, and any other is for the run's actor.
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
        - $ref: "#/components/parameters/Actor"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Consent" }
      responses:
        "200": { $ref: "#/components/responses/Run" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/Conflict" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        default: { $ref: "#/components/responses/Problem" }

  /v1/erasures:
    post:
      operationId: erase
      summary: Erase all that the store holds about one person
      description: Only for the host. Sums of cost stay, and so do running quotas, under a digest.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [actor]
              additionalProperties: false
              properties:
                actor: { type: string, minLength: 1, description: The person's id. }
                tenant: { type: [string, "null"], description: "Needed if several tenants have such an actor. Empty for no tenant." }
                all_tenants: { type: [boolean, "null"], description: Erase the actor with this id in every tenant. }
      responses:
        "200":
          description: How much was erased.
          content:
            application/json:
              schema:
                type: object
                required: [runs, conversations, writes, mentions]
                properties:
                  runs: { type: integer }
                  conversations: { type: integer }
                  writes: { type: integer }
                  mentions: { type: integer, description: Other people's runs that named this person. }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Problem" }
        "409":
          description: "One of the person's writes is unknown, or one of their runs is under way. Nothing was erased."
          content:
            application/problem+json:
              schema: { $ref: "#/components/schemas/Problem" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        default: { $ref: "#/components/responses/Problem" }

  /v1/guard:
    post:
      operationId: guard
      summary: Judge the calls that an agent is about to make
      description: The application runs the tools and asks the user. Without a 200, it makes no call.
      parameters:
        - $ref: "#/components/parameters/Actor"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/GuardRequest" }
            example:
              assistant: support
              actor: { id: c-17 }
              messages:
                - { role: user, content: "Where is order 8841?" }
                - role: assistant
                  tool_calls:
                    - { id: call-1, type: function, function: { name: orders_lookup, arguments: '{"order_id":"8841"}' } }
      responses:
        "200":
          description: A step for each call of the last message, in order.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Guarded" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        default: { $ref: "#/components/responses/Problem" }

  /proxy/{assistant}/v1/chat/completions:
    post:
      operationId: proxyChat
      summary: Pass a request of OpenAI's Chat Completions API on, under a contract
      description: &proxied The request, the reply and the errors have the provider's own shapes. The credential may also come as `x-api-key`.
      parameters: &proxy-parameters
        - { name: assistant, in: path, required: true, schema: { type: string }, example: support }
        - $ref: "#/components/parameters/Actor"
        - name: Remit-Input
          in: header
          description: The values of the contract's `input` fields.
          content: { application/json: { schema: { type: object } } }
        - { name: Remit-Locale, in: header, description: The language of Remit's own words., schema: { type: string } }
        - { name: Remit-Conversation, in: header, description: The conversation's name in the run log., schema: { type: string } }
      requestBody: &proxy-body
        required: true
        content:
          application/json:
            schema: { type: object, required: [model], properties: { model: { type: string } } }
      responses: &proxy-responses
        "200":
          description: A reply that the referee allows, or Remit's own words.
          headers:
            Remit-Run: { required: true, description: The request's entry in the run log., schema: { type: string } }
          content:
            application/json:
              schema: { type: object }
            text/event-stream:
              schema: { type: string }
        default:
          description: An error of Remit's, or the provider's own with its status.
          content:
            application/json:
              schema: { type: object }
            application/problem+json:
              schema: { $ref: "#/components/schemas/Problem" }

  /proxy/{assistant}/v1/responses:
    post:
      operationId: proxyResponses
      summary: Pass a request of OpenAI's Responses API on, under a contract
      description: *proxied
      parameters: *proxy-parameters
      requestBody: *proxy-body
      responses: *proxy-responses

  /proxy/{assistant}/v1/messages:
    post:
      operationId: proxyMessages
      summary: Pass a request of Anthropic's Messages API on, under a contract
      description: *proxied
      parameters: *proxy-parameters
      requestBody: *proxy-body
      responses: *proxy-responses

  /mcp/{assistant}:
    post:
      operationId: mcpTools
      summary: Serve each tool of a contract over MCP
      description: The streamable HTTP transport, in the revisions 2026-07-28 and 2024-11-05 to 2025-11-25.
      parameters: &mcp-parameters
        - { name: assistant, in: path, required: true, schema: { type: string }, example: support }
        - $ref: "#/components/parameters/Actor"
      requestBody: &mcp-body
        required: true
        content:
          application/json:
            schema: { type: [object, array], description: A JSON-RPC message or a batch of them. }
            example: { jsonrpc: "2.0", id: 1, method: tools/list }
      responses: &mcp-responses
        "200":
          description: The reply. Where a person is asked under a handshake revision, the question and then the reply.
          content:
            application/json:
              schema: { type: [object, array] }
            text/event-stream:
              schema: { type: string }
        "202": { description: A notification or an answer was taken. }
        "400":
          description: The request is malformed.
          content: &mcp-error
            application/json:
              schema: { type: object, required: [jsonrpc, error] }
            application/problem+json:
              schema: { $ref: "#/components/schemas/Problem" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { description: There is no such assistant or method., content: *mcp-error }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        default: { $ref: "#/components/responses/Problem" }

  /mcp/{assistant}/plain:
    post:
      operationId: mcpPlainTools
      summary: Serve each tool of a contract over MCP, with `_` for each dot in its name
      parameters: *mcp-parameters
      requestBody: *mcp-body
      responses: *mcp-responses

  /mcp/{assistant}/ask:
    post:
      operationId: mcpAsk
      summary: Serve a whole assistant as the one MCP tool `ask`
      parameters: *mcp-parameters
      requestBody: *mcp-body
      responses: *mcp-responses

  /.well-known/oauth-protected-resource:
    get:
      operationId: getResourceMetadata
      summary: Where an MCP client gets a token for this server (RFC 9728)
      security: []
      responses: &resource-responses
        "200":
          description: The protected resource's metadata.
          content:
            application/json:
              schema:
                type: object
                required: [resource, authorization_servers, bearer_methods_supported]
                properties:
                  resource: { type: string }
                  authorization_servers: { type: array, items: { type: string } }
                  bearer_methods_supported: { type: array, items: { type: string } }
                  scopes_supported: { type: array, items: { type: string } }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Problem" }

  /.well-known/oauth-protected-resource/mcp/{assistant}:
    get:
      operationId: getMcpToolsMetadata
      summary: The same for an assistant's tools
      security: []
      parameters: &resource-parameters
        - { name: assistant, in: path, required: true, schema: { type: string }, example: support }
      responses: *resource-responses

  /.well-known/oauth-protected-resource/mcp/{assistant}/plain:
    get:
      operationId: getMcpPlainToolsMetadata
      summary: The same for its tools under plain names
      security: []
      parameters: *resource-parameters
      responses: *resource-responses

  /.well-known/oauth-protected-resource/mcp/{assistant}/ask:
    get:
      operationId: getMcpAskMetadata
      summary: The same for the whole assistant
      security: []
      parameters: *resource-parameters
      responses: *resource-responses

  /evaluations:
    post:
      operationId: evaluate
      summary: Evaluate a ruleset on the server channel
      parameters:
        - $ref: "#/components/parameters/Actor"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/EvaluationRequest" }
      responses:
        "200":
          description: The evaluation, whether it allows or denies.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Evaluation" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        default: { $ref: "#/components/responses/Problem" }

  /rulesets/{id}/manifest:
    get:
      operationId: getManifest
      summary: A ruleset's compiled rules for one channel
      description: The client channel is public. The server channel needs a service key.
      security:
        - {}
        - bearer: []
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
        - { name: channel, in: query, schema: { type: string, enum: [client, server], default: client } }
        - { name: If-None-Match, in: header, schema: { type: string } }
      responses:
        "200":
          description: The manifest.
          headers:
            ETag: { required: true, schema: { type: string } }
          content:
            application/json:
              schema: { type: object }
        "304": { description: The caller has this manifest already. }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Problem" }

  /healthz:
    get:
      operationId: getHealth
      summary: Whether the server answers, and its store can be written
      security: []
      responses:
        "200":
          description: Both do.
          content:
            application/json:
              schema: { type: object, required: [status], properties: { status: { const: ok } } }
        default: { $ref: "#/components/responses/Problem" }

  /metrics:
    get:
      operationId: getMetrics
      summary: This process's metrics, for Prometheus
      security: []
      responses:
        "200":
          description: The metrics.
          content:
            application/openmetrics-text:
              schema: { type: string }
        default: { $ref: "#/components/responses/Problem" }

  /openapi.json:
    get:
      operationId: getOpenApi
      summary: This document
      security: []
      responses:
        "200":
          description: The document.
          content:
            application/json:
              schema: { type: object }
        default: { $ref: "#/components/responses/Problem" }

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: A service key, which makes the caller the host, or a JWT, which names the actor.

  parameters:
    Actor:
      name: Remit-Actor
      in: header
      description: The actor that the host speaks for. A caller with a JWT may not send it.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Actor" }

  responses:
    Run:
      description: >-
        The result, whatever its outcome. With `Accept: text/event-stream`, the events `run`,
        `call` when a tool starts, `step` for each step, `text` and `retract` under `evidence.text`, and last `result` or `problem`.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Result" }
        text/event-stream:
          schema: { type: string }
    Problem:
      description: Another problem. After a 503 the request may be repeated with the same key.
      content: &problem
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }
    BadRequest: { description: The request is malformed or states what its caller may not., content: *problem }
    Unauthorized: { description: The credential is missing or not accepted., content: *problem }
    NotFound: { description: It does not exist or is another actor's., content: *problem }
    TooLarge: { description: The body is past the limit., content: *problem }
    Conflict:
      description: The run or its conversation is under way.
      headers: &retry
        Retry-After: { required: true, description: Seconds to wait., schema: { type: integer } }
      content: *problem
    TooMany:
      description: The limit on a caller's rate or on runs at once is reached. Nothing was started.
      headers: *retry
      content: *problem

  schemas:
    Problem:
      type: object
      required: [type, title, status, detail]
      properties:
        type: { type: string }
        title: { type: string }
        status: { type: integer }
        detail: { type: string }
        help: { type: string, description: What to do about it. }

    Actor:
      type: object
      additionalProperties: false
      properties:
        id: { type: [string, "null"] }
        roles: { type: [array, "null"], items: { type: string } }
        tenant: { type: [string, "null"] }

    Request:
      type: object
      required: [assistant, message]
      additionalProperties: false
      properties:
        assistant: { type: string }
        message: { type: string, description: The user's words. }
        input: { type: [object, "null"], description: The values of the contract's `input` fields. }
        actor: &statedActor
          description: Only the host may state it.
          oneOf: [{ $ref: "#/components/schemas/Actor" }, { type: "null" }]
        grants:
          description: Writes authorized in advance. Only the host may state them.
          type: [array, "null"]
          items: { $ref: "#/components/schemas/Grant" }
        read_only: { type: [boolean, "null"], description: Rules out every write. }
        conversation: { type: [string, "null"], description: Runs that name one conversation share history and sources. }
        key: { type: [string, "null"], description: Makes the request safe to repeat. }
        locale: { type: [string, "null"], description: The language of the rules' messages. }
        now:
          description: The time that dates evidence, rules and prices. Only the host may state it.
          type: [string, "null"]
          format: date-time

    Grant:
      oneOf:
        - { type: string, description: A tool's name. }
        - type: object
          required: [tool]
          additionalProperties: false
          properties:
            tool: { type: string }
            arguments: { type: [object, "null"] }
            resolutions: &resolutions
              type: [array, "null"]
              items: { $ref: "#/components/schemas/Resolution" }

    Resolution:
      type: object
      required: [rule, type]
      additionalProperties: false
      properties:
        rule: { type: string }
        type: { type: string, enum: [acknowledge, accept-risk] }
        justification: { type: [string, "null"] }

    Consent:
      type: object
      description: Roles that come with the answer, even an empty list, take the place of the request's.
      required: [confirm]
      additionalProperties: false
      properties:
        confirm: { type: boolean }
        resolutions: *resolutions
        actor: *statedActor

    Result:
      type: object
      required: [remit, run, assistant, version, outcome, reason, label, text, fields, claims, steps, actions, provenance, spent]
      properties:
        remit: { type: integer, description: The version of this format. }
        run: { type: string }
        assistant: { type: string }
        version: { type: integer }
        outcome:
          type: string
          enum: [answered, acted, clarified, declined, handed-off, stopped, refused, awaiting-confirmation, failed]
        reason: { type: [string, "null"], description: An open set. }
        label: { type: [string, "null"] }
        text: { type: string, description: What to show the user. }
        detail: { type: string, description: "The cause of a failure, for the operator. Absent otherwise." }
        fields: { type: object }
        claims: { type: array, items: { $ref: "#/components/schemas/Claim" } }
        steps: { type: array, items: { $ref: "#/components/schemas/Step" } }
        actions: { type: array, items: { $ref: "#/components/schemas/Action" } }
        confirmation: { $ref: "#/components/schemas/Confirmation" }
        provenance: { $ref: "#/components/schemas/Provenance" }
        spent: { $ref: "#/components/schemas/Spent" }
        request_differs: { type: boolean, description: "True if the request repeated a key but was otherwise not the same, so this is another request's result. Absent otherwise." }

    Check: { type: string, enum: [pass, quoted, unchecked, fail] }

    Claim:
      type: object
      required: [field, source, read, current, relevant, supported]
      properties:
        field: { type: string }
        source: { type: string }
        read: { $ref: "#/components/schemas/Check" }
        current: { $ref: "#/components/schemas/Check" }
        relevant: { $ref: "#/components/schemas/Check" }
        supported: { $ref: "#/components/schemas/Check" }
        quote: { type: string }
        file: { type: string }
        page: { type: integer }
        heading: { type: string }
        start: { type: integer }
        end: { type: integer }
        digest: { type: string }
        owner: { type: string }
        updated: { type: string }

    Step:
      type: object
      required: [tool, verdict, codes]
      properties:
        tool: { type: string }
        verdict: { type: string, enum: [allowed, rejected, awaiting] }
        codes: &words { type: array, items: { type: string } }

    Action:
      type: object
      required: [tool, arguments, status, findings, commands]
      properties:
        tool: { type: string }
        arguments: {}
        status: { type: string, enum: [done, rejected, denied, failed, unknown, awaiting] }
        findings: &findings { type: array, items: { $ref: "#/components/schemas/Finding" } }
        commands: &objects { type: array, items: { type: object } }
        approved_by: { type: string, description: The id of the approver who let it go ahead. }

    Confirmation:
      type: object
      required: [id, calls, expires]
      properties:
        id: { type: string }
        calls:
          type: array
          items:
            type: object
            required: [tool, arguments, summary, findings]
            properties:
              tool: { type: string }
              arguments: { type: object }
              summary: { type: string }
              findings: *findings
              for_approver: { description: The rules whose findings are left to an approver., type: array, items: { type: string } }
        expires: { type: string, format: date-time }
        approvers: { description: "The roles that may answer, if the actor may not.", type: array, items: { type: string } }

    Pause:
      allOf:
        - $ref: "#/components/schemas/Confirmation"
        - type: object
          required: [run, assistant, actor, tenant, conversation, time]
          properties:
            run: { type: string }
            assistant: { type: string }
            actor: { type: [string, "null"] }
            tenant: { type: [string, "null"] }
            conversation: { type: [string, "null"] }
            time: { type: string, format: date-time }

    Conversation:
      type: object
      required: [messages, confirmation, waiting]
      properties:
        messages:
          type: array
          items:
            type: object
            required: [role, text, run, time]
            properties:
              role: { type: string, enum: [user, assistant] }
              text: { type: string }
              run: { type: string }
              time: { type: string, format: date-time }
        confirmation:
          description: The pause that the next message would end.
          oneOf: [{ $ref: "#/components/schemas/Confirmation" }, { type: "null" }]
        waiting:
          description: The pauses of runs that wait, or have waited, for an approver. No message ends them.
          type: array
          items: { $ref: "#/components/schemas/Confirmation" }

    Provenance:
      type: object
      required: [model, stub, contract, tools, sources]
      properties:
        model: { type: string }
        stub: { type: [string, "null"] }
        contract: { type: string }
        tools: *words
        sources: *words

    Spent:
      type: object
      required: [attempts, tool_calls, reads, input_tokens, output_tokens, cost_usd, ms]
      properties:
        attempts: { type: integer }
        tool_calls: { type: integer }
        reads: { type: integer }
        input_tokens: { type: integer }
        output_tokens: { type: integer }
        cost_usd: { type: [string, "null"], description: "An exact decimal, or null if unknown." }
        ms: { type: integer }

    Finding:
      type: object
      required: [rule, code, message, severity, blocking]
      properties:
        rule: { type: string }
        code: { type: string }
        message: { type: string }
        severity: { type: string }
        fields: *words
        blocking: { type: boolean }
        status: { type: string }

    GuardRequest:
      type: object
      required: [assistant, messages]
      properties:
        assistant: { type: string }
        id: { description: The conversation's id. It goes in the log and in each idempotency key. }
        messages:
          description: The whole conversation, as OpenAI, Anthropic, LangChain, the Vercel AI SDK, the OpenAI Agents SDK or pydantic-ai writes it.
          type: array
          maxItems: 10000
          items: { type: [object, array] }
        actor:
          description: The actor, or just its id. Only the host may state it.
          oneOf: [{ $ref: "#/components/schemas/Actor" }, { type: [string, "null"] }]
        input: { type: [object, "null"] }
        grants:
          description: Every grant of the conversation so far. Only the host may state them.
          type: [array, "null"]
          items: { $ref: "#/components/schemas/Grant" }
        read_only: { type: [boolean, "null"] }
        locale: { type: [string, "null"] }
        now: { type: [string, "null"], format: date-time, description: Only the host may state it. }
        final_tools:
          description: The agent's own tools for giving a final answer.
          type: [array, "null"]
          items: { type: string }
        shadow: { type: [boolean, "null"], description: Log the verdicts and allow every call. Only the host may ask. }

    Guarded:
      type: object
      required: [remit, run, assistant, version, contract, steps]
      properties:
        remit: { const: 1 }
        run: { type: string, description: The id of the entry in the run log. }
        assistant: { type: string }
        version: { type: integer }
        contract: { type: string }
        steps:
          type: array
          items:
            type: object
            required: [message_index, tool, verdict, codes, findings, arguments, idempotency_key, message]
            properties:
              message_index: { type: integer }
              call_id: { type: string }
              tool: { type: string }
              verdict: { type: string, enum: [allowed, rejected, awaiting] }
              codes: *words
              findings: { type: array, items: { $ref: "#/components/schemas/Finding" } }
              why: { type: string }
              arguments: { description: "What to call the tool with, bound and computed values included." }
              idempotency_key: { type: [string, "null"], description: For a write that may go ahead. }
              message: { type: [string, "null"], description: "The result to give the model, if the call is not made." }
              summary: { type: string, description: What to ask the user to confirm. }
              commands: { type: array, items: { type: object } }
              shadow:
                description: In shadow mode, what the verdict would have been.
                type: object
                properties: { verdict: { type: string }, codes: *words }

    EvaluationRequest:
      type: object
      required: [ruleset, entity, operation]
      properties:
        ruleset: { type: string }
        entity: { type: string }
        operation: { type: string }
        data: { type: [object, "null"] }
        original: { type: [object, "null"] }
        ctx: { type: [object, "null"] }
        actor:
          description: Only the host may state it.
          type: [object, "null"]
          properties:
            roles: { type: [array, "null"], items: { type: string } }
        trigger: { type: [string, "null"] }
        locale: { type: [string, "null"] }
        view:
          type: [object, "null"]
          properties:
            page: { type: [string, "null"] }
            screen: { type: [string, "null"] }
            section: { type: [string, "null"] }
            component: { type: [string, "null"] }
        resolutions:
          type: [array, "null"]
          items:
            type: object
            required: [rule, type]
            properties:
              rule: { type: string }
              type: { type: string }
              justification: { type: [string, "null"] }

    Evaluation:
      type: object
      required: [ruleset, version, checksum, decision, findings, effects, commands]
      properties:
        ruleset: { type: string }
        version: { type: string }
        checksum: { type: string }
        decision: { type: string, enum: [allow, deny] }
        findings: *findings
        effects: *objects
        commands: *objects
