name: judged-letter
description: Write a letter that a separate model call reads against a rubric.

goal: Write the letter that tells the applicant of the decision on their loan.
constraints:
  - Use only the facts in decision.txt.
  - Keep it under 150 words.
context:
  - file: decision.txt
output: letter.md

checks:
  # This one is free, and the judge is asked only once it passes.
  - name: no placeholders
    shell: test -s letter.md && ! grep -n '\[.*\]' letter.md
  - name: clear and complete
    judge: >
      The letter states the decision, gives its reason with the figures from decision.txt, and
      tells the applicant what they can do next. It is polite, and promises nothing.
    files: [letter.md, decision.txt]

budget: {steps: 4}
