description: Spend little, with short prompts and an early stop when the work stalls.
budget: {steps: 5, turns_per_step: 20, tokens: 300k, usd: 0.50, time: 15m}
brakes: {no_progress: 2}
memory:
  working: {max_tokens: 12k}
