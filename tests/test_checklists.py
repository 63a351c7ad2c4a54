"""Checklists as people write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.plans.checklist import boxes, ticked

WRITTEN = """\
# Plan for the café

Some words, and an [ ] that is no box.

- [ ] dash
* [ ] star
+ [X] capital
1. [ ] numbered
2) [x] bracketed

## More

- A group
  - [ ] nested under a plain bullet
- [ ] with detail
  that goes on

      some code
  - [ ] a part of it
- [ ] dash
- [link](x) is no box
- [ ]

```
- [ ] fenced
```

<!--
- [ ] commented out
-->

    - [ ] indented code

**Phase 2**
7. [ ] numbering goes on
<details>
-[ ]\xa0cramped

> - [ ] quoted"""
OPEN = ["dash", "star", "numbered", "nested under a plain bullet", "with detail", "dash"]
OPEN += ["numbering goes on", "cramped", "quoted"]


def open_items(content):
    return [box.item for box in boxes(content) if not box.done and not box.place]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_boxes_are_found_and_each_tick_changes_one_byte(line_end, encoding):
    content = (
        WRITTEN.replace("\n", line_end)
        .replace("\xa0", " " if encoding == "cp1252" else "\xa0")
        .encode(encoding)
    )
    items = open_items(content)

    assert [item.value for item in items] == OPEN
    assert items[4].detail == "that goes on\n\n    some code\n- [ ] a part of it"
    for number, item in enumerate(items):
        after = ticked(content, item, done=True)
        assert [pair for pair in zip(content, after, strict=True) if pair[0] != pair[1]] == [
            (32, 120)
        ]
        assert open_items(after) == items[:number] + items[number + 1 :]
        assert ticked(after, item, done=True) == after
        assert ticked(after, item, done=False) == content


PIECES = [b"- ", b"1. ", b"> ", b"[ ] ", b"[x] ", b"\n", b"\r\n", b"  ", b"\t", b"```", b"a", b"["]
PIECES += [b"\xff", b"\x0c", b"\xef\xbb\xbf", b"\xe2\x80\xa8", b"\0", b"[a]: b\n", b"\n- [ ] "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join))
def test_in_any_text_a_tick_lands_between_its_own_brackets(content):
    for box in (box for box in boxes(content) if not box.place and box.mark in " x" and box.mark):
        assert content[box.offset - 1 : box.offset + 2] == (b"[x]" if box.done else b"[ ]")
        after = list(boxes(ticked(content, box.item, done=True)))
        assert next(each for each in after if each.offset == box.offset).done
