spec: spec.yaml
workspace: .
cases:
  - name: the strong model is called once the cheap one is stuck
    replies:
      maker:
        - {budget: 9, design: 10, hiring: 11, review: 12}
        - {hiring: 9, design: 10, review: 11, budget: 12}
        - {design: 9, review: 10, hiring: 11, budget: 12}
    expect:
      status: passed
      models: [anthropic/claude-haiku-4-5, anthropic/claude-opus-4-5]
      prompts: {3: {contains: "Not met: hiring is neither first nor last."}}

  - name: a person is asked when both are stuck
    replies:
      maker: ["{}", "{}", "{}", "{}", "{}"]
    expect: {status: waiting, reason: no_progress, handoffs: [no_progress, no_progress]}
