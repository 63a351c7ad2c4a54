# For `--model script/replies.yaml`. The first reply takes the oven's price for the loan.
maker:
  - {applicant: Example Bakery Ltd, loan_amount: 23000, term_months: 36, annual_interest_percent: 7.2}
  - {applicant: Example Bakery Ltd, loan_amount: 18500, term_months: 36, annual_interest_percent: 7.2}
