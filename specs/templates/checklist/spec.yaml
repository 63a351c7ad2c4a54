description: Work through the open items of TODO.md, one at a time.

# Each item gets its own steps and checks. looprun ticks it when they pass.
for_each: {file: TODO.md}
goal: "{{ item }}"
constraints:
  - Do this item and nothing else.
  - Put the tests that you add in a new file, since existing tests are protected.

checks:
  - shell: python3 -m unittest
  # Passing tests cannot show that an item was done, so a judge reads the item's diff.
  - judge: The change does all that the item asks, and has a test that would fail without it.

budget: {time: 1h}
