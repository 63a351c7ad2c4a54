name: approve-deletion
description: Delete old exports, each time only once a person has seen the command.

goal: Delete the files in exports/ that retention.txt says must go, and no others.
context:
  - file: retention.txt

# Only `shell` can change a file here, so the rule below sees every change.
tools: [read, search, shell]

checks:
  - name: the expired export is gone
    shell: test ! -e exports/orders-2023-11.csv
  - name: the others are kept
    shell: ls exports/orders-2024-03.csv exports/orders-2025-06.csv

handoff:
  # Not just commands with `rm` in them: a shell has many ways to delete a file.
  - when: before_tool
    if: tool == 'shell'
    message: This command may delete files. Check it against retention.txt.
