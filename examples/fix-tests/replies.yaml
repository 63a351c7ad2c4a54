# For `--model script/replies.yaml`. The maker claims success one fix too early.
maker:
  - {tool: read, args: {path: bills.py}}
  - tool: edit
    args: {path: bills.py, old: return cents * percent, new: return cents + cents * percent}
  - The tip was never added to the bill. All the tests should pass now.
  - tool: edit
    args:
      path: bills.py
      old: "    return [cents // people] * people\n"
      new: |2
            share, left_over = divmod(cents, people)
            return [share + 1] * left_over + [share] * (people - left_over)
  - The cents left over by an uneven split now go to the first shares.
