remit: 1
name: mail
version: 1
job: Read the user's mail, and send mail when asked to.
model: anthropic/claude-haiku-4-5
tools:
  - mail.read
  - contacts.find
  - { tool: mail.send, authorize: always }
limits: { tool_calls: 4, attempts: 6 }
evidence: { text: true }
