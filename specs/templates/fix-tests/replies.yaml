# A scripted maker, for trying the spec with no model. Its first fix forgets the year 2000.
maker:
  - {tool: edit, args: {path: leap_years.py, old: "4 == 0", new: "4 == 0 and year % 100 != 0"}}
  - Centuries are no longer leap years.
  - {tool: edit, args: {path: leap_years.py, old: "!= 0", new: "!= 0 or year % 400 == 0"}}
  - Every fourth century is a leap year again.
