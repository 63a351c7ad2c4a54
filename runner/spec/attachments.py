"""The files that a spec loads. They are read once and stored with the run."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runner.spec import data_files, places, scripts, user_schemas
from runner.spec.document import Document
from runner.spec.extending import Locate, on_disk
from runner.spec.problems import KeyPath, SpecError


class Attachments:
    def __init__(
        self, document: Document, folder: Path, stored: dict[str, Any], locate: Locate = on_disk
    ) -> None:
        self.locate = locate
        self.document = document
        self.folder = folder
        self.files = dict(stored)

    def gather(self, unknown_yet: set[KeyPath]) -> None:
        """Read and check every file that the spec names."""
        for where, model in places.models(self.document):
            if str(model.get("name")).startswith("script/") and where not in unknown_yet:
                self._read(where, model["name"].removeprefix("script/"), scripts.read)
        for holder, _ in places.goal_holders(self.document):
            for path, check in self.document.entries((*holder, "checks")):
                where = (*path, "schema")
                if isinstance(check.get("schema"), dict):
                    user_schemas.lint(self.document, where)
                elif isinstance(check.get("schema"), str) and where not in unknown_yet:
                    self._attach(where, check["schema"], _read_schema)
                if isinstance(check.get("equals"), str) and (*path, "equals") not in unknown_yet:
                    self._attach((*path, "equals"), check["equals"], data_files.read)

    def _attach(self, where: KeyPath, name: str, reader: Callable[[Path], Any]) -> None:
        if name not in self.files:
            self.files[name] = self._read(where, name, reader)

    def _read(self, where: KeyPath, name: str, reader: Callable[[Path], Any]) -> Any:
        file = self.locate(self.folder / name)
        if not os.path.isfile(file):
            hint = "" if Path(name).is_absolute() else ", which is relative to the spec's folder"
            self.document.report(where, f"there is no file {file}: check the path{hint}")
            return None
        try:
            return reader(file)
        except SpecError as error:
            self.document.problems += error.problems
            return None


def _read_schema(file: Path) -> Any:
    attached = Document.read(file)
    user_schemas.lint(attached, ())
    attached.raise_problems()
    return attached.data
