"""Make up 1,080 maintenance reports, of which one a year tells of a replaced pump."""

import random
from pathlib import Path

ROUTINE = (
    "Pump {pump} was greased, and runs quietly.",
    "The seal of pump {pump} weeps a little. It need not be replaced yet.",
    "A filter on the line to pump {pump} was replaced.",
    "Pump {pump} drew more current than usual, and was left running.",
)

rng = random.Random(7)
for year in (2023, 2024, 2025):
    folder = Path("reports", str(year))
    folder.mkdir(parents=True, exist_ok=True)
    eventful = rng.randrange(360)
    for day in range(360):
        lines = [rng.choice(ROUTINE) for _ in range(12)]
        if day == eventful:
            lines[6] = "Pump {pump} seized, and a new one was fitted in its place."
        text = "\n".join(line.format(pump=f"P-{rng.randrange(10, 99)}") for line in lines)
        (folder / f"day-{day + 1:03}.txt").write_text(text + "\n")
