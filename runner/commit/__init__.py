"""Committers: one file for each way to deliver work, and in `deliver` the table that names them."""
