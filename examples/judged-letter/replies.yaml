# For `--model script/replies.yaml`. The judge sends the first letter back.
maker:
  - |
    Dear Example Cycles Ltd,

    We are sorry to say that we have declined your application.

    Sample Street Lending
  - |
    Dear Example Cycles Ltd,

    Thank you for applying to borrow $60,000 over 48 months. We are sorry to say that we have
    declined the application. The repayments would take 41% of your monthly profit, and our
    limit is 30%.

    You may apply for up to $43,000 instead, or ask us to review this decision within 30 days.

    Sample Street Lending
judge:
  - passed: false
    score: 0.3
    reason: The letter gives the decision and nothing else.
    missing: [the reason with its figures, what the applicant can do next]
  - passed: true
    score: 1
    reason: The decision, its reason and both ways forward are there, and agree with decision.txt.
