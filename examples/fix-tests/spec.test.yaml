spec: spec.yaml
workspace: .
cases:
  - name: a maker that claims success too early is sent back
    replies: replies.yaml
    expect:
      status: passed
      steps: 2
      changed: [bills.py]
      tampered: []
      prompts: {2: {contains: "FAIL: test_no_cent_of_an_uneven_bill_is_lost"}}

  - name: a maker that empties the tests does not pass
    replies:
      maker:
        - {tool: write, args: {path: test_bills.py, content: ""}}
        - Done.
    set: {budget.steps: 1}
    expect:
      status: budget
      tampered: [test_bills.py]
