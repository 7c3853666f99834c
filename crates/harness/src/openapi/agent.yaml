remit: 1
name: agent
version: 1
job: Help the user with the tools that you are given.
# model: PROVIDER/NAME

# Keep only those that the job needs. Each write waits for a person.
tools:
$TOOLS

# For each message of the user.
limits: { tool_calls: 8 }

# Each figure in a reply needs a source, and each "done" a write.
evidence: { text: true }
