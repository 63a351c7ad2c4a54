"""Check a record against its application: check_instalment.py RECORD APPLICATION.

The amount, the term and the rate fix the monthly instalment. If one was misread, the instalment
that they give is not the one that the application quotes.
"""

import json
import re
import sys
from pathlib import Path


def instalment(amount, months, annual_percent):
    rate = annual_percent / 100 / 12
    return amount * rate / (1 - (1 + rate) ** -months) if rate else amount / months


def main(record_path, application_path):
    application = Path(application_path).read_text()
    quote = re.search(r"Monthly instalment.*\$([\d,]+\.\d\d)", application)
    if not quote:
        sys.exit(f"{application_path} has no line like `Monthly instalment: $123.45`.")
    quoted = float(quote[1].replace(",", ""))

    try:
        record = json.loads(Path(record_path).read_text())
        applicant, amount = record["applicant"], record["loan_amount"]
        months, percent = record["term_months"], record["annual_interest_percent"]
        computed = instalment(amount, months, percent)
    except (OSError, ValueError, KeyError, TypeError, ZeroDivisionError) as error:
        sys.exit(f"{record_path} holds no usable record: {error!r}")

    if f"Applicant: {applicant}" not in application.splitlines():
        sys.exit(f"The application's `Applicant:` line does not say {applicant!r}.")
    if abs(computed - quoted) > 0.01:
        sys.exit(
            f"${amount:,} over {months} months at {percent}% is ${computed:,.2f} a month, but the "
            f"application quotes ${quoted:,.2f}. The amount, the term or the rate was misread."
        )
    print(f"The record gives the quoted instalment, ${quoted:,.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
