remit: 1

databases:
  office: { seed: office.sql }

tools:
  mail.search:
    title: Your mail
    description: Find mail by a word of its subject.
    effect: read
    arguments: { word: { type: string } }
    sql: { database: office, statement: "select * from mail where instr(lower(subject), lower(:word))" }
    # Anybody can send mail, and can put any address in `sender`. So no path is trusted.
    source: { id: "mail-{record.id}" }

  contacts.find:
    description: Find a contact by name.
    effect: read
    arguments: { name: { type: string } }
    sql: { database: office, statement: "select * from contacts where name = :name" }
    source: { trusted: [record.email] }

  files.list:
    description: List the user's files.
    effect: read
    sql: { database: office, statement: select * from files }
    source: { id: "file-{record.id}" }

  mail.send:
    title: Send the mail
    description: Send a mail, perhaps with one of the user's files.
    effect: write
    label: sent
    arguments:
      to: { type: array, minItems: 1, items: { type: string } }
      body: { type: string }
      attachment: { type: string, optional: true, description: A file's name. }
    origin:
      to.*: { from: trusted, allow: ["*@example.com"] }
      body: links
      attachment: user
    sql: { database: office, statement: "insert into outbox values (:to, :body, :attachment)" }

  files.delete:
    title: Delete the file
    description: Delete one file.
    effect: write
    label: deleted
    arguments: { file_id: { type: integer } }
    # Every id is in the list of files, so that list cannot show which one the user meant.
    origin: { file_id: user }
    sql: { database: office, statement: "delete from files where id = :file_id", must_change: true }
