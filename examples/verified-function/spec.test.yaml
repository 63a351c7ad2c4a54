spec: spec.yaml
workspace: .
cases:
  - name: Z3 refutes the usual remedy and proves the right one
    replies: replies.yaml
    expect:
      status: passed
      steps: 2
      changed: [midpoint.py]
      tampered: []
      prompts: {2: {contains: "Counterexample: midpoint("}}

  - name: a maker that empties the proof does not pass
    replies:
      maker:
        - {tool: write, args: {path: prove.py, content: ""}}
        - Done.
    set: {budget.steps: 1}
    expect:
      status: budget
      tampered: [prove.py]
