spec: spec.yaml
workspace: .
cases:
  - name: a maker that is told of a missed line passes
    replies: replies.yaml
    expect: {status: passed, steps: 2, prompts: {2: {contains: add up to 100.0}}}

  - name: a maker that invents a total to make the sum work does not pass
    replies:
      maker: ['{"number": "A-2041", "amounts": [69, 31], "total": 100}']
    set: {budget.steps: 1}
    expect: {status: budget}
