openapi: 3.1.0
info: { title: Library, version: "1" }
servers: [{ url: "http://127.0.0.1:8000" }]
paths:
  /members/{member}/loans/{loan}:
    parameters: &loan
      - { name: member, in: path, required: true, schema: { type: string } }
      - { name: loan, in: path, required: true, schema: { type: string } }
    get:
      operationId: get_loan
      summary: Look up a loan
      responses: &found
        "200":
          description: The loan, with its id, member, title and due date
          content: { application/json: { schema: { type: object } } }
  /members/{member}/loans/{loan}/renew:
    parameters: *loan
    post:
      operationId: renew_loan
      summary: Renew a loan
      responses: *found
