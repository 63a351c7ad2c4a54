"""Sub-goals that are read as a run goes: items of a list, branches, and checklists to tick."""
