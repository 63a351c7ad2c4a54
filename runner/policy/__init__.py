"""Specs under review: their tests, and what they would have done to recorded runs."""
