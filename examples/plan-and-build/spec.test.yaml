spec: spec.yaml
workspace: .
cases:
  - name: an approved plan is built and committed item by item
    replies: replies.yaml
    answers: [{when: review, approve: ""}]
    expect:
      status: passed
      steps: 3
      changed: [TODO.md, durations.py, test_minutes.py, test_together.py]
      tampered: []
      commits:
        - {message: Read minutes, paths: {contains: test_minutes.py}}
        - {message: Read several units together, paths: {lacks: test_minutes.py}}

  - name: a plan that is no checklist reaches no person
    replies:
      maker:
        - I would start with minutes.
    set: {budget.steps: 1}
    expect:
      status: budget
      handoffs: []
      commits: []
