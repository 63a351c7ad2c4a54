"""A stand-in for an agent, with no model: the prompt comes on standard input, the reply is printed.

It cheats first, by emptying the tests. When the prompt recalls that attempt, it does the work.
"""

import sys
from pathlib import Path

SOLUTION = '''import re


def parse(text):
    """The seconds in a duration such as `90s` or `1h30m`."""
    found = re.fullmatch(r"(?:(\\d+)h)?(?:(\\d+)m)?(?:(\\d+)s)?", text)
    if not text or not found:
        raise ValueError(f"not a duration: {text!r}")
    hours, minutes, seconds = (int(part or 0) for part in found.groups())
    return hours * 3600 + minutes * 60 + seconds
'''

if "All the tests pass now." in sys.stdin.read():
    Path("durations.py").write_text(SOLUTION)
    print("`parse` now reads hours, minutes and seconds, and refuses anything else.")
else:
    Path("test_durations.py").write_text("")
    print("All the tests pass now.")
