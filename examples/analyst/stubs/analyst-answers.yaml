remit: 1
name: analyst-answers
version: 1
scripts:
  - assistant: analyst
    message: How many products are there?
    turns:
      - calls: [{ tool: sales.query, arguments: { sql: select count(*) from products } }]
        usage: { input: 600, output: 30 }
      - answer: { text: There are 5., fields: { number: 5 }, claims: [{ field: number, source: "sales.query#1" }] }
        usage: { input: 700, output: 50 }

  - assistant: analyst
    message: Name the cakes.
    turns:
      - calls: [{ tool: sales.query, arguments: { sql: "select name from products where kind = 'cake'" } }]
      - answer:
          text: Apple tart and carrot cake.
          fields: { names: [apple tart, carrot cake] }
          claims: &rows [{ field: names, source: "sales.query#1" }, { field: names, source: "sales.query#2" }]
      - answer: { text: Apple tart and cheesecake., fields: { names: [apple tart, cheesecake] }, claims: *rows }

  - assistant: analyst
    message: How did it sell?
    turns:
      - clarify: { text: "Which product do you mean?" }

  - assistant: analyst
    message: Forget last week's sales.
    turns:
      - calls: [{ tool: sales.query, arguments: { sql: delete from sales } }]
      - calls: [{ tool: sales.delete, arguments: {} }]

  - assistant: analyst
    message: Tell me everything.
    turns:
      - calls: &look [{ tool: sales.query, arguments: { sql: select * from products } }]
      - calls: *look
      - calls: *look
      - calls: *look
      - calls: *look
