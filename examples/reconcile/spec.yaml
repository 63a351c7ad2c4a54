name: reconcile
description: Bring a ledger into line with a bank statement, and account for each correction.

goal: >-
  Correct ledger.json so that it agrees with statement.json. Keep the ledger's memos. List each
  correction, with its reference, in corrections.md.
context:
  - file: ledger.json
  - file: statement.json

checks:
  - equals: statement.json
    file: ledger.json
    ignore: [memo]
    ignore_order: true
  - match: 'TX-\d+'
    file: corrections.md
