name: raise-metric
description: Tune keyword rules against a score, and keep only the steps that do no harm.

goal: >-
  Improve rules.txt, which routes support tickets. Each line is `queue: word`, the first line whose
  word is in a ticket decides, and a ticket that matches none goes to `other`.
context:
  - file: rules.txt

checks:
  - shell: python3 score.py
    metric: {pattern: 'accuracy: ([\d.]+)', at_least: 0.9}

keep: best

workspace:
  writable: [rules.txt]   # The tickets and the scorer are protected.
