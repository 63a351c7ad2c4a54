# A scripted maker, for trying the spec with no model. At first it forgets corrections.md.
maker:
  - {tool: edit, args: {path: stock.json, old: "530", new: "350"}}
  - The quantities agree.
  - {tool: write, args: {path: corrections.md, content: "- NUT-8: 530 became 350.\n"}}
  - The correction is written down.
