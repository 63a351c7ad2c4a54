# For `--model script/replies.yaml`. The first fix brings a new bug.
maker:
  - {tool: edit, args: {path: pages.py, old: items // per_page, new: items // per_page + 1}}
  - I added the missing page.
  - tool: edit
    args: {path: pages.py, old: items // per_page + 1, new: (items + per_page - 1) // per_page}
  - The count now rounds up.
