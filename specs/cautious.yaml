description: Work in a copy, on a small budget, and deliver nothing that a person has not approved.
budget: {steps: 8, tokens: 1M, usd: 2, time: 30m}
brakes: {no_progress: 2}
workspace: {isolate: true}
handoff:
  - {when: tamper, then: ask}
  - {when: before_commit, then: ask}
