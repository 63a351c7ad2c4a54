# For `--model script/replies.yaml`. The three calls of the second reply run side by side.
maker:
  - {tool: list_products}
  - - {tool: stock_level, args: {product: hinge}}
    - {tool: stock_level, args: {product: bracket}}
    - {tool: stock_level, args: {product: dowel}}
  - {hinge: 26, dowel: 380}
