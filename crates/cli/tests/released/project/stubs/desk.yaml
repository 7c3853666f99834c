remit: 1
name: desk
version: 1
scripts:
  - assistant: desk
    message: How long may I keep L-41?
    turns:
      - calls: [{ tool: loans.lookup, arguments: { loan: L-41 } }]
        usage: { input: 310, output: 21 }
      - answer: { text: For 3 weeks., fields: { weeks: 3 }, claims: [{ field: weeks, source: loan-L-41 }] }
        usage: { input: 377, output: 43 }
  - assistant: desk
    message: Renew L-42.
    turns:
      - calls: [{ tool: loans.lookup, arguments: { loan: L-42 } }]
      - calls: [{ tool: loans.renew, arguments: { loan: L-42 } }]
      - answer: { text: You now have 3 weeks., fields: { weeks: 3 }, claims: [{ field: weeks, source: loan-L-42 }] }
