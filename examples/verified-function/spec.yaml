# Z3 proves the function right for every pair of inputs, or gives the maker a pair that breaks it.
goal: >-
  Make midpoint(a, b) in midpoint.py give the mean of two signed 32-bit integers, rounded down,
  although its arithmetic wraps around at 32 bits
constraints:
  - Use only the operators + - & | ^ ~ << >>, with no branches, calls or imports.
checks:
  - shell: .venv/bin/python prove.py
workspace:
  setup: >-
    { test -d .venv || python3 -m venv .venv; } &&
    .venv/bin/pip install --quiet z3-solver==5.5.0.0
  writable: [midpoint.py]
