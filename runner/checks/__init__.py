"""Checks: one file for each kind, and in `verify` the table that names them."""
