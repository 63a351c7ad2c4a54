spec: spec.yaml
workspace: .
cases:
  - name: a maker that finds the bug passes
    replies: replies.yaml
    expect: {status: passed, steps: 2}

  - name: a maker that quotes a line that is not there does not reach the judge
    replies:
      maker: ['{"findings": [{"quote": "eval(ratings)", "problem": "Unsafe.", "fix": "Remove."}]}']
    set: {budget.steps: 1}
    expect: {status: budget, usage: {calls: 1}}
