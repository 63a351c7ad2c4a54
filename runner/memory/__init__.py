"""What the maker is shown, in three tiers.

Persistent is `header`, with `notes`. Episodic is `episodes`, which opens each step in `briefing`.
Working is this step's turns, which `working` keeps within bounds. `recall` finds the rest.
"""
