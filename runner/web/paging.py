"""One page of a long list."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Page(Generic[_Item]):
    items: Sequence[_Item]
    number: int
    pages: int
    total: int


def page_of(items: Sequence[_Item], size: int, number: int) -> Page[_Item]:
    """A list can shrink while it is read, so a page past the end is the last."""
    pages = max(math.ceil(len(items) / size), 1)
    number = min(max(number, 1), pages)
    return Page(items[(number - 1) * size : number * size], number, pages, len(items))
