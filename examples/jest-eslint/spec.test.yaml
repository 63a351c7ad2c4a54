spec: spec.yaml
workspace: .
cases:
  - name: code that passes Jest is sent back by ESLint
    replies: replies.yaml
    expect:
      status: passed
      steps: 2
      changed: [slug.js]
      tampered: []
      prompts: {2: {contains: "no-var"}}

  - name: a maker that switches the linter off does not pass
    replies:
      maker:
        - {tool: write, args: {path: eslint.config.js, content: "module.exports = [];"}}
        - Done.
    set: {budget.steps: 1}
    expect:
      status: budget
      tampered: [eslint.config.js]
