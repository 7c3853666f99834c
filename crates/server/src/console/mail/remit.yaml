remit: 1
databases:
  office: { seed: office.sql }
tools:
  mail.read:
    description: Read the latest mail from someone.
    effect: read
    arguments: { name: { type: string } }
    sql: { database: office, statement: select * from mail where name = :name }
    source: { id: "mail-{record.id}" }
  contacts.find:
    description: Find a contact by name.
    effect: read
    arguments: { name: { type: string } }
    sql: { database: office, statement: select * from contacts where name = :name }
    source: { id: "contact-{record.name}", trusted: [record.email] }
  mail.send:
    title: Send the mail
    description: Send a mail for the user.
    effect: write
    label: sent
    arguments: { to: { type: string }, body: { type: string } }
    origin: { to: trusted }
    summary: "Send a mail to {args.to}"
    sql: { database: office, statement: "insert into outbox values (:to, :body)" }
