"""An agent program as the maker. It runs once a step, in the workspace."""

from runner.makers.agents.admission import admit
from runner.makers.agents.spend import require_room
from runner.makers.agents.step import run

__all__ = ["admit", "require_room", "run"]
