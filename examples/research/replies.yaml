# For `--model script/replies.yaml`. The maker forgets a year at first.
maker:
  - - {tool: delegate, args: {task: "Which pump was replaced in reports/2023? Name the report."}}
    - {tool: delegate, args: {task: "Which pump was replaced in reports/2024? Name the report."}}
  - {tool: search, args: {pattern: new one|seized, path: reports/2023}}
  - P-47, in reports/2023/day-166.txt.
  - {tool: search, args: {pattern: new one|seized, path: reports/2024}}
  - P-37, in reports/2024/day-199.txt.
  - {tool: note, args: {text: "2023: P-47, day-166. 2024: P-37, day-199."}}
  - tool: write
    args:
      path: answer.json
      content: |
        {"2023": {"pump": "P-47", "report": "reports/2023/day-166.txt"},
         "2024": {"pump": "P-37", "report": "reports/2024/day-199.txt"}}
  - Every year is answered.
  - {tool: delegate, args: {task: "Which pump was replaced in reports/2025? Name the report."}}
  - {tool: search, args: {pattern: new one|seized, path: reports/2025}}
  - P-49, in reports/2025/day-276.txt.
  - tool: edit
    args:
      path: answer.json
      old: '"}}'
      new: '"}, "2025": {"pump": "P-49", "report": "reports/2025/day-276.txt"}}'
  - I had left out 2025, and have added it.
