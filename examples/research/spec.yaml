name: research
description: Answer a question from more files than fit one window, with a sub-agent for each year.
goal: >-
  The folder reports/ holds three years of maintenance reports. For each year, find the one pump
  that was replaced, and write answer.json as {"YEAR": {"pump": "P-12", "report": "PATH"}}.
  Delegate each year to a sub-agent, and note what it finds.
tools: [read, search, write, edit, note, recall, delegate]
memory:
  working: {max_tokens: 8000}
budget: {turns_per_step: 120, usd: 2}
workspace:
  setup: python3 make_reports.py
  writable: [answer.json]
checks:
  - shell: python3 check_citations.py
