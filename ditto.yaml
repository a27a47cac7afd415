# Behaviour defaults, loaded from the working directory whenever a Runtime is made without a
# `config`. Credentials, endpoints and permissions go in the environment: see .env.example.
#
# These are the values that the examples are written for. docs/configuration.md lists every key,
# and what applies when one is absent.

runtime:
  # The deadline of an INFER call, a model request and a ReAct flow. Built in: 30000.
  timeoutMs: 120000
  # Nodes of one Graph that may run at once. Built in: unlimited.
  graphConcurrency: 8
  react:
    # Tokens that one ReAct flow may spend. Built in: unlimited.
    maxTotalTokens: 64000

workers:
  infer:
    generation:
      # The longest reply of one model call. Built in: unset.
      maxTokens: 4096
    deliberate:
      generation:
        maxTokens: 4096
    constraints:
      # Tokens that one TRAJECTORY may spend. Built in: unlimited.
      maxTotalTokens: 64000
    strategies:
      # Branches tried at each step. Built in: 3.
      tot:
        breadth: 2
      got:
        breadth: 2
