# A spec is told from other YAML by what it holds, not by its name. All of them are validated
# whenever any YAML or JSON changes, because a spec breaks when a file that it loads does.
- id: looprun-validate
  name: looprun validate
  description: Report every error in the repository's looprun specs.
  language: python
  entry: >-
    sh -c 'git grep -lzE "^(goal:|subgoals:|extends:.*(looprun:|[.]ya?ml)|#.*looprun/spec[.])"
    -- "*.yaml" "*.yml" ":!*.test.yaml" ":!*.test.yml" "$@"
    | xargs -0r looprun validate --' sh
  types_or: [yaml, json]
  pass_filenames: false
