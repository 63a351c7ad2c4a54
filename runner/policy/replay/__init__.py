"""Recorded runs under another policy: where each would have ended. Nothing is called or written."""

from runner.policy.replay.outcome import Replayed, Total, total
from runner.policy.replay.runs import Candidate, replay, runs_of

__all__ = ["Candidate", "Replayed", "Total", "replay", "runs_of", "total"]
