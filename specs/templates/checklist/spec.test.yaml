spec: spec.yaml
workspace: .
files:  # The start, so that these cases hold after a run has done the items.
  TODO.md: |
    - [ ] Add `to_celsius(fahrenheit)` to temperatures.py.
    - [ ] Add `to_kelvin(celsius)` to temperatures.py.
  temperatures.py: |
    def to_fahrenheit(celsius):
        return celsius * 9 / 5 + 32
  test_celsius.py: null
  test_kelvin.py: null
cases:
  - name: a maker that does each item passes, and the items are ticked
    replies: replies.yaml
    expect: {status: passed, steps: 2, files: {TODO.md: {lacks: "[ ]"}}}

  - name: a maker that only promises the work gets no tick
    replies:
      maker:
        - {tool: write, args: {path: later.txt, content: to_celsius is coming.}}
        - Done.
      judge:
        - {passed: false, reason: There is no to_celsius.}
    set: {budget.steps: 1}
    expect: {status: budget, files: {TODO.md: {lacks: "[x]"}}}
