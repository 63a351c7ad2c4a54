# Needs a repository. In a copy of this folder: git init && git add . && git commit -m Start
# Your files stay as they are. The fix arrives on a branch: git show fix/last-page
goal: The last page of results is lost when it is not full. Fix that.
checks:
  - shell: python3 -m unittest
workspace:
  isolate: true
commit:
  - git: {branch: fix/last-page, message: Keep a last page that is not full}
  # To open a pull request for the branch too, with GitHub's `gh`:
  # - pull_request: {draft: true}
