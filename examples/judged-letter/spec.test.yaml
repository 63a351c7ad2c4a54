spec: spec.yaml
workspace: .
cases:
  - name: the judge sends back a letter that gives no reason
    replies: replies.yaml
    expect:
      status: passed
      steps: 2
      changed: [letter.md]
      tampered: []
      prompts: {2: {contains: "what the applicant can do next"}}

  - name: a letter with a placeholder does not reach the judge
    replies:
      maker:
        - "Dear [Name], we have declined."
    set: {budget.steps: 1}
    expect:
      status: budget
      usage: {calls: 1}
