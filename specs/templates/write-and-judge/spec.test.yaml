spec: spec.yaml
workspace: .
cases:
  - name: a maker that adds what the judge missed passes
    replies: replies.yaml
    expect: {status: passed, steps: 2, prompts: {2: {contains: the exports}}}

  - name: a maker that invents a fact does not pass
    replies:
      maker: [The dashboard is down on 14 March. Everyone gets a free month.]
      judge:
        - {passed: false, reason: The brief offers no free month.}
    set: {budget.steps: 1}
    expect: {status: budget, checks: {complete and true: {status: fail}}}
