name: escalate
description: Start on a cheap model, and pay for a strong one only if the cheap one is stuck.

model: anthropic/claude-haiku-4-5

goal: Schedule the meetings, as one JSON object that maps each name to its hour, a number.
context:
  - file: meetings.txt
output: rota.json

checks:
  - shell: python3 check_rota.py

brakes: {no_progress: 2}
budget: {usd: 0.50}

handoff:
  # This rule serves once. If the strong model is stuck too, the run asks a person.
  - {when: stuck, then: retry, model: anthropic/claude-opus-4-5}
