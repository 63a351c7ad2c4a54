"""Passes an order whose figures add up."""

import json
import sys
from pathlib import Path

if not (file := Path(sys.argv[1])).exists():
    sys.exit(f"{file} does not exist.")
order = json.loads(file.read_text())
due = order["quantity"] * order["unit_price"] + order["delivery_charge"]
if abs(due - order["total"]) > 0.005:
    sys.exit(
        f"quantity * unit_price + delivery_charge is {due:.2f}, and total is {order['total']:.2f}. "
        "One of the four is not what the text says."
    )
