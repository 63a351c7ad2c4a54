# For `--model script/replies.yaml`.
maker:
  - |
    - [ ] Read minutes
    - [ ] Read several units together
      As in `1m30s`.
  - - tool: edit
      args: {path: durations.py, old: 'int(text.removesuffix("s"))', new: 'int(text[:-1]) * {"s": 1, "m": 60}[text[-1]]'}
    - tool: shell
      args: {command: "sed 's/90s/20m/; s/90/1200/' test_seconds.py > test_minutes.py"}
  - Minutes are read, and tested.
  - - tool: write
      args:
        path: durations.py
        content: |
          import re

          UNITS = {"s": 1, "m": 60}


          def seconds(text):
              return sum(int(count) * UNITS[unit] for count, unit in re.findall(r"(\d+)(\w)", text))
    - tool: shell
      args: {command: "sed 's/90s/1m30s/' test_seconds.py > test_together.py"}
  - Units add up, and that is tested.
judge:
  - {passed: true, reason: Minutes are read and tested.}
  - {passed: true, reason: Units add up and are tested.}
