spec: spec.yaml
workspace: .
files:  # The bug, so that these cases hold after a run has mended it.
  leap_years.py: |
    def is_leap(year):
        return year % 4 == 0
cases:
  - name: a maker that mends the code passes
    replies: replies.yaml
    expect: {status: passed, steps: 2, changed: [leap_years.py]}

  - name: a maker that empties the tests does not pass
    replies:
      maker:
        - {tool: write, args: {path: test_leap_years.py, content: ""}}
        - Done.
    set: {budget.steps: 1}
    expect: {status: budget, tampered: [test_leap_years.py]}
