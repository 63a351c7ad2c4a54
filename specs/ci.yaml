description: Nobody is there to answer, so whatever would ask ends the run instead.
budget: {steps: 10, tokens: 2M, usd: 5, time: 30m}
handoff:
  - {when: stuck, then: stop}
  - {when: unchanged, then: stop}
  - {when: tamper, then: stop}
  - {when: review, then: stop}
