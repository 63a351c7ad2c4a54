spec: spec.yaml
workspace: .
cases:
  - name: the maker is told which value differs
    replies: replies.yaml
    expect:
      status: passed
      steps: 2
      changed: [corrections.md, ledger.json]
      tampered: []
      prompts: {2: {contains: ".amount: expected -86.4, got 86.4"}}

  - name: a maker that changes the statement does not pass
    replies:
      maker:
        - {tool: shell, args: {command: cp ledger.json statement.json; echo TX-1 > corrections.md}}
        - Done.
    set: {budget.steps: 1}
    expect:
      status: budget
      tampered: [statement.json]
