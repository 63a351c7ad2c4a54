"""The templates, and how any text in them stays text that reads as what it is."""

import json
from datetime import UTC, datetime
from importlib import resources
from typing import Any

import jinja2
import regex
from markupsafe import Markup, escape

from runner import text
from runner.spec import units
from runner.text import percent

# Characters that show as nothing, or reorder their neighbours. Variation selector 16 is in emoji.
_UNSEEN = regex.compile(
    r"(?V1)[[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]--[\n\t\ufe0f]]"
)


def _spelled(found: regex.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def visible(value: str) -> str:
    is_plain = value.isascii() and value.isprintable()
    return value if is_plain else _UNSEEN.sub(_spelled, value)


def _finalize(value: Any) -> Any:
    if value is None:
        return ""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _marked(value: str) -> Markup:
    """As `visible`, with each such character set apart from text that only spells one."""
    escaped = str(escape(value))
    return Markup(_UNSEEN.sub(lambda found: f"<mark>{_spelled(found)}</mark>", escaped))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def _ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= length:
            return f"{text.plural(seconds // length, unit)} ago"
    return "just now"


_JINJA = jinja2.Environment(
    loader=jinja2.PackageLoader("runner.web"),
    autoescape=True,
    finalize=_finalize,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_JINJA.filters |= {
    "ago": _ago,
    "amount": units.show_count,
    "as_text": _as_text,
    "duration": units.show_seconds,
    "head_and_tail": text.head_and_tail,
    "listing": text.listing,
    "marked": _marked,
    "one_line": text.one_line,
    "percent": percent,
    "plural": text.plural,
    "uncoloured": text.uncoloured,
    "usd": units.show_usd,
}


def compile_all() -> None:
    """Otherwise a first request pays for it, and that costs as much as reading a long run."""
    for name in _JINJA.list_templates():
        _JINJA.get_template(name)


def render(template: str, /, **values: Any) -> str:
    return _JINJA.get_template(f"{template}.html").render(values)


def static(name: str) -> str:
    return (resources.files("runner.web") / "static" / name).read_text(encoding="utf-8")
