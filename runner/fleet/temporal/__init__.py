"""Workers and schedules on Temporal. It only says when to look at a run: the journal says why."""
