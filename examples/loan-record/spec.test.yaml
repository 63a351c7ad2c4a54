spec: spec.yaml
workspace: .
cases:
  - name: a misread amount is caught by the instalment
    replies: replies.yaml
    expect:
      status: passed
      steps: 2
      changed: [loan.json]
      tampered: []
      prompts: {2: {contains: "is $712.28 a month, but the application quotes $572.92"}}

  - name: a record that lacks its figures does not pass
    replies:
      maker:
        - {applicant: Example Bakery Ltd}
    set: {budget.steps: 1}
    expect:
      status: budget
      subgoals: {main: active}
