spec: spec.yaml
workspace: .
cases:
  - name: a step that lowers the score is undone
    replies: replies.yaml
    expect:
      status: passed
      steps: 3
      changed: [rules.txt]
      tampered: []
      prompts: {3: {contains: "changes were undone"}}
      files: {rules.txt: {lacks: "billing: my"}}

  - name: a maker that rewrites the scorer does not pass
    replies:
      maker:
        - {tool: write, args: {path: score.py, content: "print('accuracy: 1')"}}
        - Done.
    set: {budget.steps: 1}
    expect:
      status: budget
      tampered: [score.py]
