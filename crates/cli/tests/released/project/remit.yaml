# The project whose store is in `../postgres.sql`. An edit here would end its paused runs.
remit: 1
retention: 5200w
providers:
  local:
    api: openai-chat
    url: "${MODEL_URL:-https://model.invalid/v1}"
    key: none
    prices: { small: { input: "1.1", output: "7" } }
databases:
  library: { seed: library.sql }
tools:
  loans.lookup:
    description: Look up a loan.
    effect: read
    arguments: { loan: { type: string } }
    sql: { database: library, statement: "select id, title, weeks from loans where id = :loan" }
    source: &loan { id: "loan-{record.id}", about: { loan: record.id } }
  loans.renew:
    description: Lend a book for two more weeks.
    effect: write
    summary: "Renew loan {args.loan}"
    arguments: { loan: { type: string } }
    changes: "loan-{args.loan}"
    sql:
      database: library
      statement: update loans set weeks = weeks + 2 where id = :loan returning id, title, weeks
    source: *loan
