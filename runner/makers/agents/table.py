"""The presets. Each is also named in the spec's schema."""

from runner.makers.agents import aider, claude, codex, command, gemini
from runner.makers.agents.base import Program
from runner.spec.model import AgentSpec

PRESETS = {
    "claude": claude.PROGRAM,
    "codex": codex.PROGRAM,
    "gemini": gemini.PROGRAM,
    "aider": aider.PROGRAM,
}


def program_of(agent: AgentSpec) -> Program:
    return PRESETS[agent.preset] if agent.preset else command.PROGRAM
