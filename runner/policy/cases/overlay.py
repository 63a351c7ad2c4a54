"""A case's `files`: how one is written down, and how it is laid over a folder."""

import base64
import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runner.workspace import tree


def content_of(given: Any) -> bytes:
    if not isinstance(given, dict):
        return (given or "").encode()
    if "base64" in given:
        return base64.b64decode("".join(given["base64"].split()), validate=True)
    return content_of(given.get("text"))


def written_down(content: bytes, mode: int) -> Any:
    if stat.S_ISLNK(mode):
        return {"link": os.fsdecode(content)}
    executable = {"executable": True} if mode & stat.S_IXUSR else {}
    try:
        return {"text": content.decode(), **executable} if executable else content.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode(), **executable}


def lay(files: Mapping[str, Any], root: Path) -> None:
    """Nothing is written through a link, which could lead to the user's own files."""
    for name, given in files.items():
        path, details = root / name, given if isinstance(given, dict) else {}
        for parent in (root / above for above in tree.parents(os.path.normpath(name))):
            if parent.is_symlink() or parent.is_file():
                parent.unlink()
        was_executable = path.is_file() and os.access(path, os.X_OK)
        if os.path.lexists(path):
            tree.remove(path)
        if given is None:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in details:
            path.symlink_to(details["link"])
        else:
            path.write_bytes(content_of(given))
            path.chmod(0o755 if details.get("executable", was_executable) else 0o644)
