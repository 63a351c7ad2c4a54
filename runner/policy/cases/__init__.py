"""Tests of a spec: scripted cases that run its real checks, with no model."""
