"""The folder that a run works in: its files and the processes that are started there."""
