"""Runs from a broker's queue. The broker says who holds a task, and the journal how far it got."""
