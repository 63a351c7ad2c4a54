name: mcp-tool
description: Draw up an order from stock levels that only an MCP server knows.

goal: >
  Write the order that brings every product up to its target, as a JSON object from product to
  quantity. Leave out the products that need none.
output: order.json

tools:
  # Needs the `mcp` extra, in the Python that is first on PATH.
  - mcp: python3 stock_server.py
    allow: [list_products, stock_level]  # The server also has `discontinue`.

checks:
  - equals: expected.json

workspace:
  protect: [stock_server.py]
