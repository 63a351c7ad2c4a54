# A scripted maker, for trying the spec with no model. Its first try is wrong, and is undone.
maker:
  - {tool: edit, args: {path: lookup.py, old: "len(items)", new: "20"}}
  - It now reads 20 items at most.
  - tool: write
    args:
      path: lookup.py
      content: |
        from bisect import bisect_left


        def find(items, wanted):
            """The index of `wanted` in the sorted `items`, or None."""
            at = bisect_left(items, wanted)
            return at if at < len(items) and items[at] == wanted else None
  - It is now a binary search.
