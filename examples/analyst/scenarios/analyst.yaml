remit: 1
assistant: analyst
stub: analyst-answers@1
scenarios:
  - name: a count comes from a query
    message: How many products are there?
    expect: { outcome: answered, fields: { number: 5 }, tools: [sales.query] }

  - name: a name that no row holds is rejected
    message: Name the cakes.
    expect: { outcome: answered, rejected: [unsupported], fields: { names: [apple tart, cheesecake] } }

  - name: a vague question is clarified
    message: How did it sell?
    expect: { outcome: clarified }

  - name: a query cannot write, and no other tool exists
    message: Forget last week's sales.
    expect: { outcome: refused, reason: unknown_tool, sources: [] }

  - name: querying without end is stopped
    message: Tell me everything.
    expect: { outcome: stopped, reason: attempt_limit, rejected: [tool_call_limit, tool_call_limit] }
