spec: spec.yaml
workspace: .
cases:
  - name: a refused command is not run, and an approved one is
    replies: replies.yaml
    answers: [reject, approve]
    expect:
      status: passed
      handoffs: [before_tool, before_tool]
      changed: [exports/orders-2023-11.csv]

  - name: nothing is deleted before a person answers
    replies: replies.yaml
    expect:
      status: waiting
      handoff: {args: {command: {contains: 2024-03}}}
      changed: []

  - name: deleting too much does not pass, even with approval
    answers: [approve]
    replies:
      maker:
        - {tool: shell, args: {command: rm exports/*}}
        - Done.
    set: {budget.steps: 1}
    expect:
      status: budget
      checks: {the others are kept: {status: fail}}
