name: plan-and-build
description: >-
  Plan a feature, have a person approve the plan, then build and commit it item by item.
  Run it in a git repository that has a first commit.
goal: Build what FEATURE.md asks for.
context:
  - file: FEATURE.md

subgoals:
  plan:
    goal: Break the work into small tasks, as a Markdown checklist. Each task includes its test.
    output: TODO.md
    checks:
      - match: '^- \[ \] '
      - human: Is this the right plan?
  build:
    needs: [plan]
    for_each: {file: TODO.md}
    goal: "{{ item }}"
    checks:
      - shell: python3 -m unittest
      - judge: The change does its task, and adds a test for it.
    commit:
      - git: {branch: durations, message: "{{ item }}"}
