"""Makers: what does the work of a step."""
