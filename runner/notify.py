"""Sending a handoff's summary to a webhook or a command."""

import urllib.error
import urllib.request

import msgspec

from runner import posting
from runner.core.events import HandedOff, Notified
from runner.core.result import handoff_of, result_of
from runner.core.summary import summary
from runner.runtime import Runtime
from runner.spec.model import Command
from runner.spec.paths import is_address
from runner.text import one_line

_SECONDS = 30


def notify(runtime: Runtime, event: HandedOff) -> None:
    """A failure is recorded, and nothing more: the handoff stands whether anyone heard or not."""
    rules = runtime.spec.handoff
    target = (
        rules[event.rule].notify if event.rule is not None and event.rule < len(rules) else None
    )
    result, handoff = result_of(runtime.state), handoff_of(runtime.state, event)
    text, error = summary(result, handoff), ""
    if target and target.url is not None:
        facts = {"run": result.run, "status": result.status, "reason": event.reason}
        error = _post(target.url, msgspec.json.encode({"text": text, **facts, "handoff": handoff}))
    elif target and target.shell:
        error = _pipe(runtime, target.shell, text)
    runtime.recorder.record(Notified(event.id, error))


def _post(url: str, body: bytes) -> str:
    if not is_address(url.strip().lower()):
        return "the webhook's address must start with http:// or https://"
    try:
        posting.post_json(url.strip(), body, {}, _SECONDS, read=False)
    except urllib.error.HTTPError as error:
        return f"the webhook answered {error.code}"
    except posting.ERRORS as error:
        return f"the webhook could not be reached ({posting.cause(error)})"
    return ""


def _pipe(runtime: Runtime, command: Command, text: str) -> str:
    workspace = runtime.workspace
    # A run that halted on another machine has no copy here, and gets none until it goes on.
    cwd = workspace.root if workspace.root.is_dir() else workspace.original
    try:
        with workspace.processes.run(
            command, timeout=_SECONDS, poll=lambda: None, stdin=text + "\n", cwd=cwd
        ) as finished:
            said = one_line(runtime.recorder.redact(finished.text()), 300)
            return "" if finished.ok else f"the command {finished.ending}. {said}".strip()
    except OSError as error:
        return f"the command could not be started ({error})"
