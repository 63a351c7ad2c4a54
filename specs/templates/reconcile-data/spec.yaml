description: Bring one set of records into line with another, and account for each change.

goal: >
  Correct stock.json so that it agrees with counted.json. In corrections.md, write one line for
  each correction, as "- SKU: what changed".

checks:
  # The maker is told each difference. Order and the `note` fields do not count.
  - equals: counted.json
    file: stock.json
    ignore_order: true
    ignore: [note]
  - match: '(?m)^- \S+: .+'
    file: corrections.md

workspace:
  writable: [stock.json, corrections.md]  # All else is protected.
budget: {steps: 5}
