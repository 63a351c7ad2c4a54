# For `--model script/replies.yaml`. The maker finds two of three faults, and the check names the last.
maker:
  - tool: edit
    args:
      path: ledger.json
      old: '-491.00, "memo": "Timber"},'
      new: |-
        -419.00, "memo": "Timber"},
          {"ref": "TX-104", "date": "2025-03-31", "amount": -12.00, "memo": "Bank fee"},
  - tool: write
    args:
      path: corrections.md
      content: |
        - TX-103: two digits were swapped.
        - TX-104: the bank's fee was missing.
  - The ledger now agrees with the statement.
  - {tool: edit, args: {path: ledger.json, old: "86.40", new: "-86.40"}}
  - tool: edit
    args: {path: corrections.md, old: "- TX-103", new: "- TX-102: a payment was entered as income.\n- TX-103"}
  - Corrected the sign of TX-102.
