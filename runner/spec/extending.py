"""`extends`: several files as one document, whose values each know where they were written."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import resources
from pathlib import Path

from runner.spec import schema
from runner.spec.document import Document
from runner.spec.paths import is_on_disk
from runner.spec.problems import Problem, SpecError, suggest
from runner.spec.yaml12 import Node

# From a path as a spec names it to the file to read, which at a git revision is another.
Locate = Callable[[Path], Path]

_READY = "looprun:"
_MOST_FILES = 50


def on_disk(path: Path) -> Path:
    return path


def ready_made() -> Path:
    """The policies and templates that come with looprun."""
    return Path(str(resources.files("runner") / "specs"))


class Layers:
    """Reads files with all that they extend. A file that is reached twice counts once."""

    def __init__(self, folder: Path, locate: Locate = on_disk) -> None:
        self.folder = folder  # What every path is made relative to.
        self.locate = locate
        self.files: list[Path] = []
        self.problems: list[Problem] = []

    def read(self, path: Path, through: tuple[Path, ...] = ()) -> Node:
        document = Document.read(self.locate(path))
        self.problems += document.problems
        if not isinstance(document.data, dict):
            message = "a spec is a mapping that has at least `goal:` and `checks:`"
            if through:
                message = "a file to extend is a mapping, with keys such as `budget:`"
            raise SpecError([*self.problems, document.root.problem(message)])
        self.files.append(path.resolve())
        own = self._anchored(document.root, schema.named("spec").root, path.parent)
        base = None
        for parent in self._parents(own.value.pop("extends", None), (*through, path)):
            base = merged(base, self.read(parent, (*through, path)))
        return merged(base, own)

    def find(self, name: str, folder: Path, where: Node) -> Path:
        if name.startswith(_READY):
            known = {path.stem: path for path in sorted(ready_made().glob("*.yaml"))}
            if (wanted := name.removeprefix(_READY)) in known:
                return known[wanted]
            raise self._refusal(
                where, f"there is no ready policy `{wanted}`: {suggest(wanted, known)}"
            )
        path = Path(os.path.normpath(folder / os.path.expanduser(name)))
        if not os.path.isfile(self.locate(path)):
            hint = "check the path, which is relative to the file that names it"
            raise self._refusal(where, f"there is no file {self.locate(path)}: {hint}")
        return path

    def _parents(self, named: Node | None, chain: tuple[Path, ...]) -> Iterator[Path]:
        for entry in [] if not named else named.value if isinstance(named.value, list) else [named]:
            if not isinstance(entry.value, str) or "{{" in entry.value or "\0" in entry.value:
                raise self._refusal(
                    entry, "`extends` takes paths, or `looprun:NAME`, as plain text"
                )
            parent = self.find(entry.value, chain[-1].parent, entry)
            if parent.resolve() in map(Path.resolve, chain):
                cycle = " -> ".join(path.name for path in (*chain, parent))
                message = f"`extends` goes round in a cycle, {cycle}: remove a link"
                self.problems.append(entry.problem(message))
                continue  # That file is being read already, so the other errors can be found too.
            if len(self.files) >= _MOST_FILES:
                raise self._refusal(entry, f"a spec can extend at most {_MOST_FILES} files")
            if parent.resolve() not in self.files:
                yield parent

    def _anchored(self, node: Node, shape: schema.Shape, folder: Path) -> Node:
        """A copy, for an alias may share the node, whose paths hold from the extending folder."""
        value, shapes = node.value, schema.named("spec")
        if isinstance(value, str):
            value = self._anchored_text(value, shape, folder)
        elif shape.get("x-text") == "schema":
            return node
        elif isinstance(value, list):
            value = [self._anchored(each, shapes.child(shape, 0), folder) for each in value]
        elif isinstance(value, dict):
            is_model = schema.definition(shape) == "model"
            value = {
                name: self._anchored(
                    each,
                    shape if is_model and name == "name" else shapes.child(shape, name),
                    folder,
                )
                for name, each in value.items()
            }
        return replace(node, value=value)

    def _anchored_text(self, text: str, shape: schema.Shape, folder: Path) -> str:
        engine, place = "", text
        if schema.definition(shape) == "model":
            if not is_on_disk(text, folder):
                return text
            kind, _, place = text.partition("/")
            engine = f"{kind}/"
        elif not shape.get("x-path"):
            return text
        way = os.path.relpath(folder.resolve(), self.folder.resolve())
        return (
            text if way == "." or place.startswith(("/", "~", "{{")) else f"{engine}{way}/{place}"
        )

    def _refusal(self, where: Node, message: str) -> SpecError:
        return SpecError([*self.problems, where.problem(message)])


def merged(base: Node | None, own: Node, shape: schema.Shape | None = None) -> Node:
    shapes = schema.named("spec")
    shape = shapes.root if shape is None else shape
    if base and isinstance(base.value, dict) and isinstance(own.value, dict):
        over = {
            key: merged(base.value.get(key), node, shapes.child(shape, key))
            for key, node in own.value.items()
        }
        return replace(own, value=base.value | over, keys=base.keys | own.keys)
    if (
        base
        and isinstance(base.value, list)
        and isinstance(own.value, list)
        and "x-extends" in shape
    ):
        first, then = (base, own) if shape["x-extends"] == "append" else (own, base)
        return replace(own, value=first.value + then.value)
    return own
