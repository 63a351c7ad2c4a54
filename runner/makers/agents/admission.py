"""Before a run starts or resumes: are its agents installed, and can its caps see their spend?"""

import math
import os
import shutil
import subprocess

from runner.checks.programs import first_word
from runner.makers.agents.spend import usd_cap_set_by_the_user
from runner.makers.agents.table import program_of
from runner.spec import load
from runner.spec.model import AgentSpec, Spec
from runner.spec.problems import Refusal


def admit(spec: Spec) -> list[str]:
    """What the user should know before a run with agents."""
    notices = []
    for agent in dict.fromkeys(spec.agents()):
        _require_installed(spec, agent)
        for subgoal in spec.subgoals.values():
            if agent in (subgoal.maker, *spec.retry_makers()):
                notices += _blind_caps(spec, subgoal.name, agent)
    if spec.agents() and spec.workspace.sandbox != "none":
        notices.append("An agent program runs outside the sandbox, which confines only the checks.")
    if spec.agents() and (spec.workspace.hide or any(check.hidden for check in spec.checks())):
        notices.append("An agent program has tools of its own, so it can read what is hidden.")
    return list(dict.fromkeys(notices))


def _blind_caps(spec: Spec, subgoal: str, agent: AgentSpec) -> list[str]:
    program = program_of(agent)
    if program.reports_cost:
        return []
    if cap := usd_cap_set_by_the_user(spec, subgoal):
        message = (
            f"{agent.name} reports no cost, so this cap cannot be kept. Remove it or write "
            "`unlimited`, and bound the run with `steps` and `time`."
        )
        raise load.blame(spec.source, cap, message)
    blind = ["usd"] if spec.budget.usd != math.inf else []
    if not program.reports_tokens:
        blind.insert(0, "tokens")
    if not blind:
        return []
    what = "no cost" if program.reports_tokens else "neither tokens nor cost"
    caps = f"cap{'s' * (len(blind) > 1)} on {' and '.join(blind)}"
    return [f"{agent.name} reports {what}, so the {caps} cannot see its spend."]


def _require_installed(spec: Spec, agent: AgentSpec) -> None:
    if (name := program_name(agent)) and not is_found(spec, name):
        advice = program_of(agent).install
        raise Refusal(f"The agent's program `{name}` was not found: {advice}.")


def program_name(agent: AgentSpec) -> str | None:
    if not isinstance(agent.command, str):
        return agent.command[0] if agent.command else agent.preset
    return first_word(agent.command)


def is_found(spec: Spec, name: str) -> bool:
    workspace = spec.workspace
    path = workspace.env.get("PATH", os.environ.get("PATH", os.defpath))
    if workspace.setup:
        return True  # That may be what installs it.
    if "/" in name:
        return bool(shutil.which(workspace.path / name))
    # The shell is asked, because it also knows its own words, such as `cd` and `if`.
    lookup = ("/bin/sh", "-c", 'command -v -- "$1"', "sh", name)
    asked = subprocess.run(lookup, cwd=workspace.path, env={"PATH": path}, capture_output=True)
    return asked.returncode == 0
