"""What every peer is given: the server's address, a folder to store in, and one tool."""

import sys
from pathlib import Path

URL, STORE = sys.argv[1], Path(sys.argv[2])
GOAL = "Read on"
PARAMETERS = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
TOOLS = [{"type": "function", "function": {"name": "read", "parameters": PARAMETERS}}]


def read(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()
