# For `--model script/replies.yaml`. The first command would delete too much: `looprun reject last`
# refuses it, and `looprun approve last` then lets the second one run.
maker:
  - {tool: search, args: {path: exports}}
  - {tool: shell, args: {command: rm exports/orders-2023-11.csv exports/orders-2024-03.csv}}
  - {tool: shell, args: {command: rm exports/orders-2023-11.csv}}
  - I deleted the export of November 2023.
