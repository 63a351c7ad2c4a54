"""Each answer must cite a report of its year that bears it out."""

import json
import sys
from pathlib import Path

YEARS = ("2023", "2024", "2025")


def is_borne_out(year: str, claim: dict) -> bool:
    report = Path(claim.get("report", ""))
    cited = report.read_text() if report.is_file() and year in report.parts else ""
    return f"Pump {claim.get('pump')} seized" in cited


path = Path("answer.json")
answer = json.loads(path.read_text()) if path.exists() else {}
wrong = [year for year in YEARS if not is_borne_out(year, answer.get(year, {}))]
missing = [f"a report of {year} which says that its pump was replaced" for year in wrong]
print(json.dumps({"passed": not wrong, "score": 1 - len(wrong) / len(YEARS), "missing": missing}))
sys.exit(bool(wrong))
