description: Write a text that a separate model call reads against a rubric.

goal: Write the announcement that brief.txt asks for.
constraints:
  - Use only the facts in brief.txt.
  - Use at most 120 words.
context:
  - file: brief.txt
output: announcement.md  # The maker's reply is written here.

checks:
  # Leave counting to a command. It is free, and the judge is asked only once it passes.
  - name: at most 120 words
    shell: test -s announcement.md && test $(wc -w < announcement.md) -le 120
  # The judge sees this rubric and these files, and nothing of the maker's conversation.
  - name: complete and true
    judge: >
      The announcement says what happens, when, and what the reader must do. Every fact in it is
      in brief.txt.
    files: [announcement.md, brief.txt]

budget: {steps: 4}
