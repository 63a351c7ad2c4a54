spec: spec.yaml
workspace: .
cases:
  - name: a misread order is caught, and the refund is drafted
    replies: replies.yaml
    expect:
      status: passed
      steps: 3
      changed: [refund.txt, ticket.json]
      tampered: []
      files: {refund.txt: {contains: "48213"}}

  - name: an invented order number does not pass
    replies:
      maker:
        - {order: 1, wants: refund}
    set: {budget.steps: 1}
    expect:
      status: budget
      subgoals: {sort: active, refund: pending}
