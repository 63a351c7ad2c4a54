description: Change the code until the tests pass.

goal: Make the tests pass.
constraints:
  - Fix the cause in the code. Do not special-case the tests.

checks:
  # The tests and their configuration are protected, and a run of fewer tests fails.
  - shell: python3 -m unittest

# If the tests already pass, call no model. Remove this if you change the goal to new work.
if_passing: skip
budget: {steps: 8, time: 30m}
