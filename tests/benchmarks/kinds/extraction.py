"""Orders, made up from a seed, whose text holds figures that mislead.

The loop's checks are a schema and a sum. Scoring compares every field with what the text was made
from, and no check sees that.
"""

import json
import random
from pathlib import Path

CHECK, SUFFIX, TOKENS = "check_order.py", "json", 2_000
_FIELDS = {
    "order_number": {"type": "integer"},
    "quantity": {"type": "integer"},
    "unit_price": {"type": "number"},
    "delivery_charge": {"type": "number"},
    "total": {"type": "number"},
}
SPEC = {
    "goal": f"Extract the order as it now stands, as JSON with {', '.join(_FIELDS)}.\n\n"
    "{{ inputs.text }}",
    "inputs": {name: {"type": "string"} for name in ("id", "text")},
    "checks": [
        {
            "schema": {
                "type": "object",
                "properties": _FIELDS,
                "required": [*_FIELDS],
                "additionalProperties": False,
            }
        },
        {"name": "the sum", "shell": f'python3 {CHECK} "out/$INPUT_ID.json"'},
    ],
}
_GOODS = ("crates", "chairs", "lamps", "filters", "cables", "tiles", "hinges", "jars")
# For each field, ways to state it. `other` is a figure that is not the one asked for.
_SENTENCES = {
    "order_number": (
        "This confirms order {value}.",
        "Order {value} replaces order {other}.",
        "Your account is {other}, and this is order {value}.",
    ),
    "quantity": (
        "We will send {value} {goods}.",
        "You first asked for {other} {goods}, and then changed that to {value}.",
        "Of the {other} {goods} in stock, {value} are set aside for you.",
    ),
    "unit_price": (
        "They cost ${value:.2f} each.",
        "The list price is ${other:.2f} each, but you pay ${value:.2f}.",
        "Each is ${value:.2f}; last year it was ${other:.2f}.",
    ),
    "delivery_charge": (
        "Delivery is ${value:.2f}.",
        "Delivery by road is ${value:.2f}. You declined express delivery at ${other:.2f}.",
        "Carriage has been cut from ${other:.2f} to ${value:.2f}.",
    ),
    "total": (
        "The total is ${value:.2f}.",
        "In all that makes ${value:.2f}, of which you have paid ${other:.2f}.",
        "Please ignore our quote of ${other:.2f}: the amount due is ${value:.2f}.",
    ),
}
_ORDERS = 120


def tasks(_packages):
    for number in range(_ORDERS):
        chance = random.Random(number)
        truth, decoy, goods = _order(chance), _order(chance), chance.choice(_GOODS)
        sentences = [
            chance.choice(ways).format(value=truth[field], other=decoy[field], goods=goods)
            for field, ways in _SENTENCES.items()
        ]
        yield {"id": str(number), "text": " ".join(sentences)}, truth


def _order(chance):
    quantity, price, delivery = (
        chance.randint(2, 60),
        chance.randint(8, 360) / 4,
        chance.randint(5, 45),
    )
    figures = chance.randint(10_000, 99_999), quantity, price, delivery, quantity * price + delivery
    return dict(zip(_FIELDS, figures, strict=True))


def is_right(workspace: Path, inputs, key):
    return json.loads((workspace / "out" / f"{inputs['id']}.json").read_text()) == key
