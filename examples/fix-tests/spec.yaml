goal: Make the tests pass
checks:
  - shell: python3 -B -m unittest
