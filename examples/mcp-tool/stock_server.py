"""An MCP server for a shop's stock. It stands in for the inventory system that you already have."""

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

# For each product: how many are on the shelf, and how many should be.
STOCK = {"hinge": (14, 40), "bracket": (65, 60), "dowel": (120, 500)}
READS = ToolAnnotations(read_only_hint=True)

server = MCPServer("stock")


@server.tool(annotations=READS)
def list_products() -> str:
    """The name of every product."""
    return ", ".join(STOCK)


@server.tool(annotations=READS)
def stock_level(product: str) -> str:
    """How many of a product are on the shelf, and how many should be."""
    if product not in STOCK:
        return f"There is no product {product}."
    return "{} on the shelf, target {}".format(*STOCK[product])


@server.tool()
def discontinue(product: str) -> str:
    """Take a product out of the range."""
    del STOCK[product]
    return f"Discontinued {product}."


if __name__ == "__main__":
    server.run()
