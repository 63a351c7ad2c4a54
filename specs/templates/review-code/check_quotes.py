"""Fails if a finding quotes a line that the diff neither adds nor removes."""

import json
import sys
from pathlib import Path

review, diff = map(Path, sys.argv[1:])
if not review.exists():
    sys.exit(f"{review} does not exist.")
changed = [line for line in diff.read_text().splitlines() if line.startswith(("+", "-"))]
quotable = {text.strip() for line in changed for text in (line, line[1:])} - {""}

for finding in json.loads(review.read_text())["findings"]:
    if finding["quote"].strip() not in quotable:
        sys.exit(f"{diff} changes no such line: {finding['quote']}")
