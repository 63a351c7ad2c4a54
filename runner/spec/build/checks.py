"""A sub-goal's checks, each with a name of its own."""

import re
from itertools import count
from pathlib import Path

from runner.spec import units
from runner.spec.build import parts
from runner.spec.build.parts import Data
from runner.spec.model import (
    Check,
    EqualsCheck,
    HttpCheck,
    HumanCheck,
    JudgeCheck,
    MatchCheck,
    Metric,
    SchemaCheck,
    ShellCheck,
    Source,
    show_command,
)
from runner.text import one_line


class CheckBuilder:
    def __init__(self, source: Source, output: str | None, judge_model: str | Data) -> None:
        self.source = source
        self.folder = Path(source.path).parent
        self.output = output
        self.judge_model = judge_model
        self.names: set[str] = set()

    def build(self, entries: list[Data]) -> tuple[Check, ...]:
        kinds = {
            "shell": self.shell,
            "schema": self.schema,
            "match": self.match,
            "equals": self.equals,
            "judge": self.judge,
            "http": self.http,
            "human": self.human,
        }
        subject = {"file": self.output, "files": [self.output] if self.output else []}
        filled = (parts.defaults(subject | entry, "checks", 0) for entry in entries)
        return tuple(kinds[kind](entry) for entry in filled for kind in kinds if kind in entry)

    def common(self, entry: Data, label: str, loads: object = None) -> Data:
        wanted = entry.get("name") or ("hidden check" if entry["hidden"] else one_line(label, 80))
        candidates = (f"{wanted} ({number})" if number > 1 else wanted for number in count(1))
        name = next(candidate for candidate in candidates if candidate not in self.names)
        self.names.add(name)
        return {
            "name": name,
            "timeout": units.seconds(entry["timeout"]),
            "hidden": entry["hidden"],
            "loaded_from": self.folder / loads if isinstance(loads, str) else None,
        }

    def shell(self, entry: Data) -> Check:
        command = parts.command(entry["shell"])
        return ShellCheck(
            command=command,
            junit=entry.get("junit"),
            min_tests=entry.get("min_tests"),
            metric=Metric(**entry["metric"]) if "metric" in entry else None,
            **self.common(entry, show_command(command)),
        )

    def schema(self, entry: Data) -> Check:
        given = entry["schema"]
        return SchemaCheck(
            schema=self.source.files[given] if isinstance(given, str) else given,
            file=entry["file"],
            **self.common(entry, f"schema of {entry['file']}", loads=given),
        )

    def match(self, entry: Data) -> Check:
        verb = "lacks" if entry["absent"] else "matches"
        return MatchCheck(
            pattern=entry["match"],
            file=entry["file"],
            absent=entry["absent"],
            **self.common(entry, f"{entry['file']} {verb} {entry['match']}"),
        )

    def equals(self, entry: Data) -> Check:
        return EqualsCheck(
            expected=self.source.files[entry["equals"]],
            file=entry["file"],
            ignore=tuple(entry["ignore"]),
            ignore_order=entry["ignore_order"],
            tolerance=entry["tolerance"],
            **self.common(
                entry, f"{entry['file']} equals {entry['equals']}", loads=entry["equals"]
            ),
        )

    def judge(self, entry: Data) -> Check:
        return JudgeCheck(
            rubric=entry["judge"],
            files=tuple(entry["files"]),
            reference=entry.get("reference"),
            model=parts.model(entry.get("model") or self.judge_model, self.folder),
            votes=int(entry["votes"]),
            threshold=entry["threshold"],
            **self.common(entry, f"judge: {entry['judge']}"),
        )

    def http(self, entry: Data) -> Check:
        # The rest of an address may hold a secret from `env`, and names are stored.
        host = re.split("[/?#]", entry["http"].partition("//")[2])[0].rpartition("@")[2]
        return HttpCheck(
            url=entry["http"],
            files=tuple(entry["files"]),
            headers=entry["headers"],
            **self.common(entry, f"service at {host}"),
        )

    def human(self, entry: Data) -> Check:
        return HumanCheck(
            question=entry["human"],
            files=tuple(entry["files"]),
            **self.common(entry, f"human: {entry['human']}"),
        )
