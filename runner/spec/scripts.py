"""Files of scripted replies, for `script/FILE`."""

from pathlib import Path
from typing import Any

from runner.spec import schema, structure
from runner.spec.document import Document


def read(path: Path) -> dict[str, list[Any]]:
    """Each role's replies, in order."""
    document = Document.read(path)
    structure.check(document, schema.named("script"))
    document.raise_problems()
    replies: dict[str, list[Any]] = document.data.get("replies", document.data)
    return replies
