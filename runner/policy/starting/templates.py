"""The shipped templates, and the files that each becomes.

A template's folder works as it stands: a spec, its cases and samples. One that runs tests gives up
its samples in a project that has tests, and brings what its `fitted/` folder holds instead.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from runner.spec import extending, schema
from runner.spec.problems import Refusal, closest

DEFAULT = "fix-tests"
_SAMPLE_CHECK = "shell: python3 -m unittest\n"


@dataclass(frozen=True)
class Template:
    folder: Path

    @property
    def text(self) -> str:
        return (self.folder / "spec.yaml").read_text("utf-8")

    @property
    def description(self) -> str:
        return str(yaml.safe_load(self.text)["description"])

    @property
    def runs_tests(self) -> bool:
        return _SAMPLE_CHECK in self.text


@dataclass(frozen=True)
class Draft:
    spec: str
    new: dict[str, str]  # None of these may exist.
    if_absent: dict[str, str]  # The project's own serves as well.
    replies: str | None = None


def shipped() -> dict[str, Template]:
    specs = sorted((extending.ready_made() / "templates").glob("*/spec.yaml"))
    return {spec.parent.name: Template(spec.parent) for spec in specs}


def listing() -> str:
    return "\n".join(f"  {name:<16} {each.description}" for name, each in shipped().items())


def named(name: str) -> Template:
    if name not in (known := shipped()):
        meant = closest(name, known)
        hint = f"did you mean `{meant}`? These are all:" if meant else "choose one of these:"
        raise Refusal(f"there is no template `{name}`: {hint}\n{listing()}")
    return known[name]


def draft(template: Template, name: str, test_command: str | None) -> Draft:
    spec, text = f"{name}.yaml", _for_editors("spec") + template.text
    if test_command:
        check = yaml.safe_dump({"shell": test_command}, width=sys.maxsize, allow_unicode=True)
        if check.count("\n") > 1:
            raise Refusal("the test command has several lines: join them with &&, or use a script")
        own = _files(template.folder / "fitted") | _schema("spec")
        return Draft(spec, {spec: text.replace(_SAMPLE_CHECK, check)}, own)
    samples = _files(template.folder)
    del samples["spec.yaml"]
    replies = "replies.yaml" if name == "spec" else f"{name}.replies.yaml"
    cases = samples.pop("spec.test.yaml").replace("replies.yaml", replies)
    new = {
        spec: text,
        f"{name}.test.yaml": _for_editors("test") + cases.replace("spec.yaml", spec, 1),
        replies: samples.pop("replies.yaml"),
    }
    return Draft(spec, new | samples, _schema("spec") | _schema("test"), replies)


def _files(folder: Path) -> dict[str, str]:
    return {
        path.name: path.read_text("utf-8") for path in sorted(folder.glob("*")) if path.is_file()
    }


def _schema(kind: str) -> dict[str, str]:
    return {f".looprun/{kind}.schema.json": schema.text(kind)}


def _for_editors(kind: str) -> str:
    # A copy beside the spec holds on every machine, as a path into this install would not.
    return f"# yaml-language-server: $schema=.looprun/{kind}.schema.json\n"
