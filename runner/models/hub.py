"""Fetching a model from Hugging Face, with its progress shown by the run's own view."""

import io
from typing import Any

import huggingface_hub
from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]

from runner.core.ports import Watcher
from runner.models.protocol import ModelError


def download(
    repository: str, patterns: list[str], watcher: Watcher, *, nested: bool = False
) -> str:
    """The folder that holds the files that match `patterns`, at the top unless `nested`."""
    furthest = 0

    class Progress(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def display(self, *_: Any, **__: Any) -> None:
            # One bar counts bytes received and another bytes written: follow whichever leads.
            nonlocal furthest
            if self.unit == "B" and self.total and self.n >= furthest:
                furthest = int(self.n)
                watcher.on_download(repository, furthest, int(self.total))

    watcher.on_activity(f"looking up {repository}")
    huggingface_hub.logging.set_verbosity_error()
    try:
        return huggingface_hub.snapshot_download(
            repository,
            allow_patterns=patterns,
            ignore_patterns=[] if nested else ["*/*"],
            tqdm_class=Progress,
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].removeprefix("Got: ")
        fix = "check its name and the connection, or name a folder that holds the model"
        raise ModelError("lasting", f"it cannot be downloaded ({cause}): {fix}") from error
