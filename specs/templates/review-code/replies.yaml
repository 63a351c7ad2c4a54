# A scripted maker and judge, for trying the spec with no model. The first review misses the bug.
maker:
  - '{"findings": []}'
  - |
    {"findings": [{
      "quote": "mean = sum(ratings) / len(ratings)",
      "problem": "An empty list now raises ZeroDivisionError.",
      "fix": "Keep the early return of None."
    }]}
judge:
  - {passed: false, reason: A bug is missed., missing: [what happens to an empty list]}
  - {passed: true, reason: The one bug is found and its fix works.}
