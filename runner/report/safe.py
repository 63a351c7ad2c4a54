"""Text from models, files and commands stays text in a terminal."""

import re

from runner.text import uncoloured

# Control characters, and those that reorder a line so that it reads as something else.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    plain = uncoloured(text).replace("\r\n", "\n")
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), plain)
