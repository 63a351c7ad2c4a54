"""Where a run stands and what to type next: enough to decide on without having watched it."""

import json
import shlex

from runner.core.result import Handoff, Result, Spend
from runner.spec import units
from runner.text import listing, plural

_HEADLINES = {
    "running": "is running",
    "passed": "passed",
    "error": "ended with an error",
    "waiting": "is waiting for you",
    "budget": "reached its budget",
    "stopped": "stopped",
    "interrupted": "was interrupted",
    "queued": "is queued for a worker",
}
_AUDITS = {
    "due": "Sampled for a person to re-read.",
    "good": "A person found the work good.",
    "bad": "A person found the work bad.",
}


def summary(result: Result, handoff: Handoff | None = None) -> str:
    """`handoff` is for one that the run does not wait at, because its rule stops or retries."""
    handoff = handoff or result.handoff
    reason = f" ({result.reason})" if result.reason and not result.passed else ""
    sections = [
        f"Run {result.run} of {result.name} {_HEADLINES[result.status]}{reason}.",
        handoff.message if handoff else "",
        _standing(result),
        _blocker(handoff) if handoff else result.message,
        _next_commands(result),
    ]
    return "\n\n".join(filter(None, sections))


def spend(usage: Spend) -> str:
    about = "about " if usage.estimated else ""
    tokens = f"{about}{units.show_count(usage.tokens)} tokens"
    time = units.show_seconds(usage.seconds)
    return f"{plural(usage.calls, 'call')}, {tokens}, {units.show_usd(usage.usd)}, {time}"


def _standing(result: Result) -> str:
    def having(*states: str) -> str:
        return listing([name for name, state in result.subgoals.items() if state in states])

    rows = {
        "Complete": having("passed") or "nothing yet",
        "Remaining": having("active", "pending"),
        "Skipped": having("skipped"),
        "Not needed": having("not_needed"),
        "Changed": listing(result.changed),
        "Put back": listing(result.tampered),
        "Delivered": listing([commit["summary"] for commit in result.commits[::-1]], most=3),
        "Spent": f"{plural(result.steps, 'step')}, {spend(result.usage)}",
        "Spec": " at commit ".join(filter(None, (result.spec_hash, result.spec_commit))),
        "Workspace": result.workspace,
        "Queue": result.queue,
        "Audit": f"{_AUDITS[result.audit]} {result.audit_note}".strip() if result.audit else "",
    }
    return "\n".join(f"{label + ':':<10} {value}" for label, value in rows.items() if value)


def _blocker(handoff: Handoff) -> str:
    if handoff.args is None:
        return handoff.blocker
    # Never shortened: what a person approves is what they were shown.
    return f"{handoff.blocker}\n{json.dumps(handoff.args, indent=2, ensure_ascii=False)}"


def _next_commands(result: Result) -> str:
    run = shlex.quote(result.run)
    raise_cap = f" --set {shlex.quote(f'{result.cap}=MORE')}" if result.cap else ""
    if result.handoff:
        pin = f"--handoff {shlex.quote(result.handoff.id)}"
        refuse = "refuse this call and go on" if result.handoff.tool else "end the run"
        commands = {
            **({f"looprun show {run} --diff": "read the changes"} if result.changed else {}),
            f"looprun approve {run} {pin}{raise_cap}": "go on",
            f'looprun revise {run} "what to change" {pin}': "go on with your guidance",
            f"looprun reject {run} {pin}": refuse,
        }
    elif result.status == "queued":
        commands = {f"looprun trace {run} --follow": "watch it", f"looprun cancel {run}": "end it"}
    # With no cap of its own to raise, it was a batch's that stopped it, which `resume` is outside.
    elif result.status in ("error", "interrupted") or result.cap:
        commands = {f"looprun resume {run}{raise_cap}": "go on from where it stopped"}
    elif result.audit == "due":
        commands = {
            f"looprun show {run} --diff": "read the changes",
            f"looprun audit {run} --good": "the pass was deserved",
            f'looprun audit {run} --bad --note "why"': "it was not",
        }
    else:
        return ""
    width = max(map(len, commands))
    return "\n".join(f"  {command:<{width}}  # {does}" for command, does in commands.items())
