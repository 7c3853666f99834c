# The project that the server's tests serve. They append what else they need, such as `auth`.
remit: 1
providers:
  local:
    api: openai-chat
    url: "${MODEL_URL:-https://model.invalid/v1}"
    key: none
    prices: { small: { input: "0", output: "100" } }
databases:
  books: { seed: books.sql }
tools:
  invoices.list:
    description: List the invoices of the account.
    effect: read
    bind: { account: input.account }
    sql: { database: books, statement: "select id, state from invoices where account is :account" }
  invoices.lookup:
    description: Look up an invoice.
    effect: read
    arguments: { invoice: { type: string } }
    sql: { database: books, statement: "select id, state from invoices where id = :invoice" }
  invoices.void:
    description: Void an invoice.
    effect: write
    arguments: { invoice: { type: string } }
    sql: { database: books, statement: "update invoices set state = 'void' where id = :invoice" }
  invoices.pay:
    description: Pay an invoice.
    effect: write
    arguments: { invoice: { type: string } }
    http: { method: POST, url: "${TOOL_URL:-https://tool.invalid}/payments" }
