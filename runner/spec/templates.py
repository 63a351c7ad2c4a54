"""Jinja as specs use it: sandboxed, strict, and with each value rendered once."""

import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NoReturn

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

# What evaluating a well-formed template can raise, given the wrong values.
EVALUATION_ERRORS = (
    *(jinja2.TemplateError, TypeError, ValueError, ArithmeticError, LookupError),
    *(AttributeError, AssertionError, RecursionError, MemoryError),
)

_MARKUP = re.compile(r"\{[{%#]")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_LARGEST_RESULT = 10_000_000


class _Method:
    """`a.items()` is a call, but `a.items` alone means a key, and there is none."""

    def __init__(self, name: str, method: Callable[..., Any]) -> None:
        self._name, self._method = name, method

    def __call__(self, *args: Any) -> Any:
        return self._method(*args)

    def _missing(self, *_: Any) -> NoReturn:
        raise jinja2.UndefinedError(f"there is no key '{self._name}'")

    __bool__ = __str__ = __eq__ = __ne__ = __iter__ = __len__ = _missing


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        # `9 ** 9 ** 9` would keep `validate` busy for hours.
        if operator == "**" and isinstance(right, int) and abs(right) > 100:
            raise OverflowError("the exponent is over 100")
        for repeated, times in ((left, right), (right, left)):
            is_repeat = isinstance(repeated, str | list | tuple) and isinstance(times, int)
            if is_repeat and len(repeated) * times > _LARGEST_RESULT:
                raise OverflowError(f"the result is longer than {_LARGEST_RESULT:,}")
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # An input called `items` or `values` must win over the dict's method of that name.
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        found = super().getattr(obj, attribute)
        return (
            _Method(attribute, found) if type(obj) is dict and inspect.isbuiltin(found) else found
        )


def _as_text(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


_JINJA = _Environment(
    undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=_as_text
)
_PATTERNS = _JINJA.overlay(finalize=lambda value: re.escape(str(_as_text(value))))


def is_template(text: str) -> bool:
    return bool(_MARKUP.search(text))


def render(template: str, values: Mapping[str, Any], jinja: jinja2.Environment = _JINJA) -> str:
    text = _compiled(template, jinja).render(values)
    if _NOT_TEXT.search(text):
        raise ValueError("a value holds a NUL character, or bytes that are not UTF-8 text")
    return text


class Late(str):
    """A template that needs a value which only the run will have, with those it has already."""

    known: Mapping[str, Any]

    def fill(self, *, as_pattern: bool = False, **values: Any) -> str:
        """In a pattern, each value that is filled in stands for itself."""
        return render(str(self), {**self.known, **values}, _PATTERNS if as_pattern else _JINJA)


@contextmanager
def _compiling() -> Iterator[None]:
    """Jinja compiles to Python, whose own objections are syntax errors to the user too."""
    try:
        yield
    except (SyntaxError, RecursionError, ValueError) as error:
        raise jinja2.TemplateSyntaxError(str(error.args[0]), 1) from error


@lru_cache(maxsize=256)
def _compiled(template: str, jinja: jinja2.Environment = _JINJA) -> jinja2.Template:
    with _compiling():
        return jinja.from_string(template)


@lru_cache(maxsize=256)
def references(template: str) -> tuple[tuple[str, str | None], ...]:
    """Each variable that is used, alone and with each key that is read from it by name."""
    return tuple(_references(template))


def _references(template: str) -> Iterator[tuple[str, str | None]]:
    _compiled(template)
    tree = _JINJA.parse(template)
    free = meta.find_undeclared_variables(tree)
    yield from ((name, None) for name in sorted(free))
    called = [call.node for call in tree.find_all(nodes.Call)]
    for access in tree.find_all((nodes.Getattr, nodes.Getitem)):
        assert isinstance(access, nodes.Getattr | nodes.Getitem)
        if not isinstance(access.node, nodes.Name) or access.node.name not in free:
            continue
        if isinstance(access, nodes.Getattr) and access not in called:
            yield access.node.name, access.attr
        elif isinstance(access, nodes.Getitem) and isinstance(access.arg, nodes.Const):
            yield access.node.name, str(access.arg.value)


def comparisons(template: str) -> Iterator[tuple[str, str]]:
    """Each variable that is compared with a fixed text or a list of them, and that text."""
    for compare in _JINJA.parse(template).find_all(nodes.Compare):
        operator, other = compare.ops[0].op, compare.ops[0].expr
        listed = other.items if isinstance(other, nodes.List | nodes.Tuple) else []
        for fixed in [other] if operator in ("eq", "ne") else listed:
            if isinstance(compare.expr, nodes.Name) and isinstance(fixed, nodes.Const):
                yield compare.expr.name, str(fixed.value)


@lru_cache(maxsize=256)
def compile_expression(expression: str) -> jinja2.environment.TemplateExpression:
    with _compiling():
        return _JINJA.compile_expression(expression, undefined_to_none=False)


def holds(expression: str, values: Mapping[str, Any]) -> bool:
    return bool(compile_expression(expression)(values))
