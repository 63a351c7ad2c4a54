"""Prompts are Jinja files, each beside the role that sends it."""

from typing import Any

import jinja2

_JINJA = jinja2.Environment(
    loader=jinja2.PackageLoader("runner", "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, /, **values: Any) -> str:
    return _JINJA.get_template(f"{template}.jinja").render(values).strip()
