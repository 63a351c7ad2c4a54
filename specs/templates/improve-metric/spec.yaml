description: Push a measured number past a bound, undoing each step that makes it worse.

goal: Make `find` in lookup.py read fewer items of the sorted list, and still answer rightly.

checks:
  # Any command that prints a number will do. Nearer the bound counts as progress.
  - shell: python3 measure.py
    metric: {pattern: 'reads: (\d+)', at_most: 25}

keep: best  # A step that does harm is undone.
workspace:
  writable: [lookup.py]  # All else is protected, the measurement too.
budget: {steps: 10, time: 30m}
