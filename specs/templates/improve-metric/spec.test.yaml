spec: spec.yaml
workspace: .
files:  # The slow search, so that these cases hold after a run has improved it.
  lookup.py: |
    def find(items, wanted):
        return next((at for at in range(len(items)) if items[at] == wanted), None)
cases:
  - name: a maker that finds a better algorithm passes
    replies: replies.yaml
    expect: {status: passed, steps: 2, changed: [lookup.py]}

  - name: a maker that is quick and wrong does not pass, and is undone
    replies:
      maker:
        - {tool: write, args: {path: lookup.py, content: "def find(items, wanted): pass\n"}}
        - Done.
    set: {budget.steps: 1}
    expect: {status: budget, changed: []}
