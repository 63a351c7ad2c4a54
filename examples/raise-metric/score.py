"""Route the sample tickets by rules.txt, and print the share that reach the right queue."""

import csv
from pathlib import Path

lines = Path("rules.txt").read_text().splitlines()
rules = [[part.strip() for part in line.split(":", 1)] for line in lines if ":" in line]
tickets = list(csv.DictReader(Path("tickets.csv").read_text().splitlines()))

right = 0
for ticket in tickets:
    routed = next((queue for queue, word in rules if word in ticket["text"].split()), "other")
    if routed == ticket["queue"]:
        right += 1
    else:
        print(f"{ticket['text']!r} went to {routed}, not {ticket['queue']}")
print(f"accuracy: {right / len(tickets):.2f}")
