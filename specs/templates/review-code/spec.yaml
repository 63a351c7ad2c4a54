description: Review a diff, with findings that each quote a line of it.

# For your own change: git diff main > change.diff
goal: Review change.diff for bugs. Reply with your findings as JSON.
constraints:
  - Report only what would go wrong, and leave style alone. No findings is a valid review.
context:
  - file: change.diff
output: review.json  # With `output` the maker has no tools, so it cannot change the code.

checks:
  - schema:
      type: object
      additionalProperties: false
      required: [findings]
      properties:
        findings:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [quote, problem, fix]
            properties:
              quote: {type: string, description: One added or removed line. Copy it exactly.}
              problem: {type: string}
              fix: {type: string}
  - shell: python3 check_quotes.py review.json change.diff
  - name: real and complete
    judge: Each finding is a real bug in the diff, with a fix that works. No plain bug is missed.
    files: [review.json, change.diff]

budget: {steps: 4}
