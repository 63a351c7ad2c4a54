# For `--model script/replies.yaml`. The first attempt satisfies Jest, and not ESLint.
maker:
  - tool: edit
    args:
      path: slug.js
      old: return title.toLowerCase().replace(" ", "-");
      new: |-
        var words = title.toLowerCase().match(/[a-z0-9]+/g) ?? [];
          return words.join("-");
  - The slug is now built from the title's words.
  - {tool: edit, args: {path: slug.js, old: var words, new: const words}}
  - I replaced var with const.
