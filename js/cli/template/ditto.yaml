# Behaviour defaults. Keys, endpoints and permissions go in .env.
runtime:
  # The deadline of a model call.
  timeoutMs: 120000
workers:
  memory:
    # How many notes ask.json shows the model.
    searchLimit: 10
