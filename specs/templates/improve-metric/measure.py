"""Prints the most items that one search reads. A wrong answer fails, however quick."""

import sys

from lookup import find


class Evens:
    reads = 0

    def __len__(self):
        return 1000

    def __getitem__(self, at):
        self.reads += 1
        return range(0, 2000, 2)[at]


most = 0
for wanted in range(-1, 2000, 23):
    items = Evens()
    if find(items, wanted) != (None if wanted % 2 else wanted // 2):
        sys.exit(f"find gives the wrong answer for {wanted}.")
    most = max(most, items.reads)
print(f"reads: {most}")
