"""A parsed file that collects its problems, each at the place where it was written."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from runner.spec import yaml12
from runner.spec.problems import KeyPath, Problem, SpecError

MAX_BYTES = 1_000_000


def content_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        message = f"cannot be read ({error.strerror}): check the path"
        raise SpecError([Problem(str(path), 0, 0, message)]) from error
    if len(content) > MAX_BYTES:
        message = "is larger than 1 MB: move long text to a file of its own"
        raise SpecError([Problem(str(path), 1, 1, message)])
    return content


class Document:
    def __init__(self, data: Any, root: yaml12.Node) -> None:
        self.data = data
        self.root = root
        self.problems: list[Problem] = []
        self._flags: dict[KeyPath, str] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(content_of(path), str(path))

    @classmethod
    def parse(cls, content: bytes, file: str) -> Self:
        root, problems = yaml12.parse(content, file)
        document = cls(root.plain(), root)
        document.problems += problems
        return document

    @classmethod
    def stored(cls, data: Any, file: str) -> Self:
        """Data whose positions are no longer known."""
        return cls(data, yaml12.Node(file, 0, 0, None))

    def get(self, path: KeyPath, default: Any = None) -> Any:
        value = self.data
        for key in path:
            if not _holds(value, key):
                return default
            value = value[key]
        return value

    def entries(self, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
        """The mappings in the list or the mapping at `path`. Other shapes have been reported."""
        holder = self.get(path)
        keys = range(len(holder)) if isinstance(holder, list) else _keys(holder)
        return (((*path, key), holder[key]) for key in keys if isinstance(holder[key], dict))

    def put(self, path: KeyPath, value: Any, flag: str | None = None) -> None:
        """Replace a value. Problems with it are then blamed on `flag`, if there is one."""
        self.get(path[:-1])[path[-1]] = value
        if flag:
            self._flags[path] = flag

    def report(self, path: KeyPath, message: str, *, at_key: bool = False) -> None:
        if flag := self._flag(path):
            self.problems.append(Problem(flag, 0, 0, message))
        else:
            self.problems.append(self._node(path, at_key).problem(message))

    def origin(self, path: KeyPath) -> str:
        """The flag, or the file and line, that set a value."""
        node = self._node(path, at_key=True)
        return self._flag(path) or f"{node.file}:{node.line}"

    def raise_problems(self) -> None:
        if self.problems:
            raise SpecError(self.problems)

    def _flag(self, path: KeyPath) -> str | None:
        flags = reversed(self._flags.items())
        return next((flag for prefix, flag in flags if path[: len(prefix)] == prefix), None)

    def _node(self, path: KeyPath, at_key: bool) -> yaml12.Node:
        node = key_node = self.root
        for key in path:
            if not _holds(node.value, key):
                return key_node
            key_node = node.keys.get(str(key)) or node.value[key]
            node = node.value[key]
        return key_node if at_key or node.value is None else node


def _keys(value: Any) -> list[str]:
    return list(value) if isinstance(value, dict) else []


def _holds(value: Any, key: str | int) -> bool:
    if isinstance(value, list):
        return isinstance(key, int) and key < len(value)
    return isinstance(value, dict) and key in value
