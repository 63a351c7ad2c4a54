"""Files of scripted replies, for `script/FILE`."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from runner.spec import schema, structure
from runner.spec.document import Document, content_of


def read(path: Path) -> dict[str, list[Any]]:
    """Each role's replies, in order. They are shared between callers, so none may change them."""
    return _replies(content_of(path), str(path))


@lru_cache(maxsize=8)
def _replies(content: bytes, file: str) -> dict[str, list[Any]]:
    document = Document.parse(content, file)
    structure.check(document, schema.named("script"))
    document.raise_problems()
    replies: dict[str, list[Any]] = document.data.get("replies", document.data)
    return replies
