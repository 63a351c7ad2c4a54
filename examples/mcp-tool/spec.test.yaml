spec: spec.yaml
workspace: .
cases:
  - name: the order follows the stock levels
    replies: replies.yaml
    expect:
      status: passed
      steps: 1
      changed: [order.json]
      tampered: []

  - name: a guessed order does not pass
    replies:
      maker:
        - {hinge: 1}
    set: {budget.steps: 1, tools: []}
    expect:
      status: budget
      changed: [order.json]
