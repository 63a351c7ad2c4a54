"""Fails unless each value is in the document, and the amounts add up to the total."""

import json
import re
import sys
from pathlib import Path

record, document = map(Path, sys.argv[1:])
if not record.exists():
    sys.exit(f"{record} does not exist.")
invoice, text = json.loads(record.read_text()), document.read_text()
figures = {float(figure) for figure in re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))}

if invoice["number"] not in re.findall(r"\w[\w/-]*", text):
    sys.exit(f"The number {invoice['number']} is not in {document}.")
if invented := {*invoice["amounts"], invoice["total"]} - figures:
    sys.exit(f"These figures are not in {document}: {sorted(invented)}")
if (added := round(sum(invoice["amounts"]), 2)) != invoice["total"]:
    sys.exit(f"The amounts add up to {added}, but the total is {invoice['total']}.")
