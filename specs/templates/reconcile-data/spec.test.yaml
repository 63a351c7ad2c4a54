spec: spec.yaml
workspace: .
files:  # The start, so that these cases hold after a run has corrected it.
  stock.json: '[{"sku": "BOLT-8", "quantity": 400, "note": "aisle 2"}, {"sku": "NUT-8", "quantity": 530}]'
  corrections.md: null
cases:
  - name: a maker that corrects the stock and says how passes
    replies: replies.yaml
    expect: {status: passed, steps: 2, changed: [stock.json, corrections.md]}

  - name: a maker that changes the count instead does not pass
    replies:
      maker:
        - {tool: shell, args: {command: "cp stock.json counted.json; echo '- all: same' > corrections.md"}}
        - Done.
    set: {budget.steps: 1}
    expect: {status: budget, tampered: [counted.json]}
