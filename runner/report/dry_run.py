"""What `--dry-run` shows of a spec: its plan, and where each value came from."""

from typing import Any

from runner.report import narration
from runner.report.tables import table
from runner.spec import extending
from runner.spec.model import Spec
from runner.text import as_text, one_line


def plan(spec: Spec) -> str:
    lines = [
        f"{spec.name}, in {spec.workspace.path}",
        spec.description.strip(),
        narration.limits(spec),
    ]
    for subgoal in spec.subgoals.values():
        facts = {
            "needs": ", ".join(subgoal.needs),
            "maker": subgoal.maker.name,
            "tools": ", ".join(subgoal.tools) or "none",
            "output": subgoal.output,
        }
        lines.append(f"\n{subgoal.name}: {one_line(subgoal.goal)}")
        lines += [f"  {label}: {value}" for label, value in facts.items() if value]
        lines += [f"  check: {check.name}" for check in subgoal.checks]
    return "\n".join(filter(None, lines))


def origins(set_by: dict[str, tuple[Any, str]]) -> str:
    ready = f"{extending.ready_made()}/"
    rows = (
        (key, one_line(as_text(value), 50), origin.replace(ready, "looprun:"))
        for key, (value, origin) in set_by.items()
    )
    return table(("KEY", "VALUE", "SET BY"), rows)
