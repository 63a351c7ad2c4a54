spec: spec.yaml
workspace: .
cases:
  - name: the fix is delivered to a branch
    replies: replies.yaml
    expect:
      status: passed
      steps: 2
      changed: [pages.py]
      tampered: []
      prompts: {2: {contains: "3 != 2"}}
      commits: [{kind: git, branch: fix/last-page, paths: [pages.py]}]

  - name: a fix that brings a new bug is not delivered
    replies:
      maker:
        - {tool: edit, args: {path: pages.py, old: items // per_page, new: items // per_page + 1}}
        - Done.
    set: {budget.steps: 1}
    expect:
      status: budget
      commits: []
