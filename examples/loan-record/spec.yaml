name: loan-record
description: Turn a loan application into a record whose figures add up.

goal: Extract the details of the loan application as JSON.
context:
  - file: application.txt
output: loan.json

checks:
  - schema: loan.schema.json
  - shell: python3 check_instalment.py loan.json application.txt

budget: {steps: 5}
