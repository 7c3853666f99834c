remit: 1
name: inbox
version: 1
job: Help the user with their mail, their contacts and their files.
model: anthropic/claude-sonnet-5-6
tools:
  - mail.search
  - contacts.find
  - files.list
  - { tool: mail.send, authorize: always }
  - { tool: files.delete, authorize: always, untraced: reject }
limits: { tool_calls: 8 }
evidence: { text: true, links: true }
