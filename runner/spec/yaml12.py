"""YAML by the rules of version 1.2, with the position of every key and value.

PyYAML's own loaders follow 1.1, where `no` is false and `1:30` is 90, and they keep the last of two
equal keys in silence. So only its parser is used, and the tree is built here.
"""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import yaml

from runner.spec.problems import Problem, SpecError

MAX_DEPTH = 64
MAX_ALIASED_VALUES = 100_000

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,300}")
_OCTAL_OR_HEX = re.compile(r"0o[0-7]{1,300}|0x[0-9a-fA-F]{1,200}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_JSON_ESCAPE = re.compile(rb"(\\ud[89ab]..\\ud[c-f]..)|\\.", re.IGNORECASE)
_TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep: flatten them"
_UNQUOTED_TEMPLATE = (
    'a value that starts with `{{` is read as a mapping: put it in quotes, as in "{{ inputs.x }}"'
)
# What the text itself shows, at or just above the error: the parser may object a little later.
_SIGHTS = {
    re.compile(r"^ *\t.*\Z", re.M): "indent with spaces, not tabs",
    re.compile(r"^```", re.M): "remove the ``` lines around the content",
    re.compile(r"^[ \t]*//", re.M): "start a comment with #, not //",
    re.compile(r"^[ \w-]*:?\xa0", re.M): "replace no-break spaces with plain ones",
}
_HINTS = {
    "tab character": "indent with spaces, not tabs",
    "mapping values are not allowed": (
        "put text that holds `: ` in quotes, or line this key up with the others"
    ),
    "cannot start any token": "quote text that starts with @, % or `",
    "unknown escape": "use 'single quotes' around text that holds a backslash",
    "expected key": "line this key up with the others, or quote the whole of the value",
    "expected '-'": "line this up with the other entries, or quote the whole of the value",
    "expected ':'": "write `key: value`, with a space after the colon",
    "expected ',' or": "close the bracket, or put the text in quotes",
    "unexpected end of stream": "close the quote",
}


@dataclass
class Node:
    """A value and where it stands. A mapping's entries stand where their keys do."""

    file: str
    line: int
    column: int
    value: Any  # a scalar, a list of nodes, or a dict of them
    keys: dict[str, "Node"] = field(default_factory=dict)
    weight: int = 1
    height: int = 0

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def problem(self, message: str) -> Problem:
        return Problem(self.file, self.line, self.column, message)


def parse(content: bytes | str, file: str) -> tuple[Node, list[Problem]]:
    """The tree, and the faults that did not stop it from being built. Others raise `SpecError`."""
    builder = _Builder(content, file)
    try:
        return builder.document(), builder.problems
    except yaml.MarkedYAMLError as error:
        raise SpecError([*builder.problems, _explain(content, error, file)]) from error
    except (yaml.reader.ReaderError, UnicodeEncodeError) as error:
        raise SpecError([_explain_bytes(content, error, file)]) from error


def load(content: bytes | str, file: str) -> Any:
    root, problems = parse(content, file)
    if problems:
        raise SpecError(problems)
    return root.plain()


def scalar(text: str) -> Any:
    """What unquoted text stands for."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _OCTAL_OR_HEX.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text


def _events(content: bytes | str) -> Iterator[Any]:
    data = content.encode() if isinstance(content, str) else content
    # JSON writes an emoji as two escapes, which YAML 1.2 allows and the parser does not.
    if any(found[1] for found in _JSON_ESCAPE.finditer(data)) and _is_json(data):
        data = _JSON_ESCAPE.sub(_joined, data)
    yield from yaml.parse(data, Loader=yaml.CSafeLoader)


def _is_json(data: bytes) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True


def _joined(escape: re.Match[bytes]) -> bytes:
    return str(json.loads(b'"%s"' % escape[1])).encode() if escape[1] else escape[0]


def _explain(content: bytes | str, error: yaml.MarkedYAMLError, file: str) -> Problem:
    problem = error.problem or "it cannot be read"
    # These two are noticed only at a later line than the one that is wrong.
    noticed_late = "end of stream" in problem or "expected ':'" in problem
    mark = (error.context_mark if noticed_late else None) or error.problem_mark
    line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
    text = content if isinstance(content, str) else content.decode("utf-8-sig", errors="replace")
    nearby = "\n".join(text.split("\n")[max(line - 3, 0) : line])
    hints = [hint for sight, hint in _SIGHTS.items() if sight.search(nearby)]
    hints += [hint for sign, hint in _HINTS.items() if sign in problem]
    return Problem(file, line, column, ": ".join([f"not valid YAML ({problem})", *hints[:1]]))


def _explain_bytes(
    content: bytes | str, error: yaml.reader.ReaderError | UnicodeEncodeError, file: str
) -> Problem:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    before = data[: getattr(error, "position", 0)].decode(errors="ignore").split("\n")
    message = "this is not UTF-8 text: save it as UTF-8"
    if "control characters" in error.reason:
        message = "YAML cannot hold a control character: remove it, and save the file as UTF-8"
    return Problem(file, len(before), len(before[-1]) + 1, message)


class _Builder:
    def __init__(self, content: bytes | str, file: str) -> None:
        self.events = _events(content)
        self.file = file
        self.anchors: dict[str, Node] = {}
        self.aliased = 0
        self.problems: list[Problem] = []

    def document(self) -> Node:
        roots = [
            self.node(event, depth=0) for event in self.events if isinstance(event, yaml.NodeEvent)
        ]
        filled = [root for root in roots if root.value is not None]
        if len(filled) > 1:
            self.refuse(filled[1], "a second YAML document starts here: remove the `---` above it")
        return filled[0] if filled else Node(self.file, 1, 1, None)

    def node(self, event: Any, depth: int) -> Node:
        node = self.at(event)
        if depth > MAX_DEPTH:
            self.refuse(node, _TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(node, event.anchor or "", depth)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            message = f"`{event.tag}` is read as a YAML tag: put text that starts with ! in quotes"
            self.problems.append(node.problem(message))
        if isinstance(event, yaml.ScalarEvent):
            node.value = event.value if event.style or event.tag else scalar(event.value)
            node.weight += len(event.value) // 100
        elif isinstance(event, yaml.SequenceStartEvent):
            node.value = [self.node(item, depth + 1) for item in self.children()]
            node.weight += sum(item.weight for item in node.value)
            node.height = max((item.height + 1 for item in node.value), default=0)
        else:
            self.fill_mapping(node, depth)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def alias(self, use: Node, anchor: str, depth: int) -> Node:
        if anchor not in self.anchors:
            self.refuse(
                use, f"no `&{anchor}` is defined above: put text that starts with * in quotes"
            )
        if depth + self.anchors[anchor].height > MAX_DEPTH:
            self.refuse(use, _TOO_DEEP)
        self.aliased += self.anchors[anchor].weight
        if self.aliased > MAX_ALIASED_VALUES:
            self.refuse(use, f"aliases expand to over {MAX_ALIASED_VALUES:,} values: use fewer")
        return self.anchors[anchor]

    def fill_mapping(self, node: Node, depth: int) -> None:
        node.value = {}
        merged: list[Node] = []
        for key in self.children():
            if not isinstance(key, yaml.ScalarEvent):
                self.refuse(node, _UNQUOTED_TEMPLATE)
            value = self.node(next(self.events), depth + 1)
            node.weight += value.weight + len(key.value) // 100
            node.height = max(node.height, value.height + 1)
            if key.value == "<<" and not key.style:
                merged += value.value if isinstance(value.value, list) else [value]
            elif first := node.keys.get(key.value):
                message = f"`{key.value}` is given twice, first at line {first.line}: keep one"
                self.problems.append(self.at(key).problem(message))
            else:
                node.value[key.value], node.keys[key.value] = value, self.at(key)
        for other in merged:
            if not isinstance(other.value, dict):
                self.refuse(other, "`<<` merges mappings, and this is not one")
            for name in [name for name in other.value if name not in node.value]:
                node.value[name], node.keys[name] = other.value[name], other.keys[name]

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def at(self, event: Any) -> Node:
        return Node(self.file, event.start_mark.line + 1, event.start_mark.column + 1, None)

    def refuse(self, node: Node, message: str) -> NoReturn:
        raise SpecError([*self.problems, node.problem(message)])
