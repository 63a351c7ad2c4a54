description: Run for hours unwatched. What is stuck starts over, five times a run at most, or is skipped.
budget: {steps: 200, tokens: 30M, usd: 25, time: 8h}
brakes: {no_progress: 4}
keep: best
handoff:
  - {when: stuck, then: retry, rollback: true, times: 5}
  - {when: stuck, then: skip}
