"""A spec as far as it can be known without its required inputs and its unset variables."""

import copy
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import ChainableUndefined, UndefinedError

from runner.spec import inputs as spec_inputs
from runner.spec import load, rendering, schema, structure, templates
from runner.spec.document import Document
from runner.spec.invocation import Invocation
from runner.spec.model import Source, Spec
from runner.spec.problems import KeyPath, SpecError

# Takes the place of each value that only a run will know.
UNKNOWN = "not-known-yet"
_STAND_INS = (UNKNOWN, f"https://{UNKNOWN}", 1, False)
RUN = "sketch"


@dataclass(frozen=True)
class Sketch:
    spec: Spec
    variables: list[str]  # Those of `env` that its templates cannot do without.


def sketch(asked: Invocation) -> Sketch:
    filled = load.prepared(asked)
    document = Document.stored(copy.deepcopy(filled.document.data), str(asked.path))
    given = spec_inputs.resolve(filled.document, asked.inputs, require=False)
    filled.check({"inputs": given}, complete=False)
    found = rendering.find_templates(document)
    variables = sorted({name for template in found.values() for name in _required(template)})
    values = {"inputs": given, "run": {"id": RUN, "name": RUN}, "env": os.environ}
    for where, template in rendering.defer(copy.deepcopy(document), found, values).items():
        if not rendering.can_fill(template, values) and _fails(template, values):
            _stand_in(document, where)
    for where, _ in list(document.entries(("inputs",))):
        if where[-1] not in given:
            document.put(where, {"default": UNKNOWN})
    folder = filled.workspace(asked.workspace or _unless_known(filled.document))
    source = Source(
        path=str(asked.path.absolute()),
        document=document.data,
        files={UNKNOWN: {}},
        inputs=given,
        workspace=str(folder),
        extended=filled.extended,
    )
    return Sketch(load.rebuild(source, RUN), variables)


def _unless_known(document: Document) -> Path | None:
    return Path.cwd() if templates.is_template(document.get(("workspace", "path"), "")) else None


def _fails(template: str, values: Mapping[str, Any]) -> Exception | None:
    try:
        templates.render(template, values)
    except templates.EVALUATION_ERRORS as error:
        return error
    return None


def _required(template: str) -> Iterator[str]:
    """A variable that has a `default` is not required."""
    used = templates.references(template)
    read = {key for name, key in used if name == "env" and key}
    for key in read:
        values: dict[str, Any] = {name: ChainableUndefined() for name, _ in used}
        values["env"] = dict.fromkeys(read - {key}, "1")
        error = _fails(template, values)
        if isinstance(error, UndefinedError) and repr(key) in str(error):
            yield key


def _stand_in(document: Document, where: KeyPath) -> None:
    """A value of whichever type the schema wants there, or else the default."""
    for value in _STAND_INS:
        document.put(where, value)
        errors = structure.errors(document.data, schema.named("spec"))
        if all(tuple(error.absolute_path) != where for error in errors):
            return
    if not isinstance(holder := document.get(where[:-1]), dict):
        document.report(where, "this cannot be looked at without its value: give that with -i")
        raise SpecError(document.problems)
    del holder[where[-1]]
