# For `--model script/replies.yaml`. The usual remedy still overflows when the signs differ.
maker:
  - {tool: edit, args: {path: midpoint.py, old: (a + b) >> 1, new: a + ((b - a) >> 1)}}
  - Adding half of the difference avoids the large sum.
  - tool: edit
    args: {path: midpoint.py, old: a + ((b - a) >> 1), new: (a & b) + ((a ^ b) >> 1)}
  - Shared bits count in full and the others by half, so nothing overflows.
