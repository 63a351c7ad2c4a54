spec: spec.yaml
workspace: .
cases:
  - name: a year that was left out is asked for
    replies: replies.yaml
    expect:
      status: passed
      steps: 2
      changed: [answer.json]
      tampered: []
      prompts: {2: {contains: "2025"}}

  - name: an answer with no source does not pass
    replies:
      maker:
        - {tool: write, args: {path: answer.json, content: "{}"}}
        - Done.
    set: {budget.steps: 1}
    expect:
      status: budget
      changed: [answer.json]
