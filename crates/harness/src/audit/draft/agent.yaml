remit: 1
name: agent
version: 1
job: Help the user with the tools that you are given.

# A write waits for a person. Where your application asks by itself, write
# `{ tool: NAME, authorize: always }`.
tools:
$TOOLS

# For each message of the user.
limits: { tool_calls: $CALLS }

# A result that matches one of these is a failure, and never a source.
failure_patterns: ['^(?i)error\b']
