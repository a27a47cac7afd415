runtime:
  timeoutMs: 120000
shared:
  providers:
    primary:
      retry: { maxAttempts: 10, delayMs: 100 }
