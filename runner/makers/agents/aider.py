"""aider. It exits 0 even when no model answered, so its report is read from its logs.

With git, aider makes a repository where there is none, stages files, writes to git's configuration
and keeps a cache in the tree. Without git it leaves nothing, even when it is killed, but it sees
only the files that it is handed. So it is run without, and handed them.
"""

import os
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Literal

from msgspec import Struct

from runner import prompts
from runner.core.events import Ending
from runner.makers.agents.base import Job, Program, Report, json_lines
from runner.spec.model import Command
from runner.text import listing
from runner.workspace import files
from runner.workspace.processes import Finished
from runner.workspace.workspace import OutOfBounds

_MOST_BYTES = 150_000
_MOST_NAMES = 300
_RESPONSE = re.compile(r"^LLM RESPONSE \S+\n((?:ASSISTANT .*\n)*)", re.MULTILINE)
# Under --yes-always, each of these would otherwise be a question that is answered with yes.
_DECLINED = (
    "analytics",
    "check-update",
    "detect-urls",
    "show-model-warnings",
    "show-release-notes",
    "suggest-shell-commands",
)
_NO_GIT = ("git", "gitignore", "auto-commits", "dirty-commits")
_PLAIN = ("pretty", "fancy-input", "stream")  # A streamed reply's tokens are only estimated.


class _Sent(Struct):
    total_tokens: int
    cost: float


class _Event(Struct):
    event: Literal["message_send"]
    properties: _Sent


def _command(job: Job) -> Command:
    handed, others = _choose_files(job)
    message = prompts.render(
        "makers/agents/aider", prompt=job.prompt, others=listing(others, _MOST_NAMES)
    )
    (job.scratch / "message").write_bytes(message.encode(errors="replace"))
    # Given as arguments, files would make their common folder the root of aider's paths.
    (job.scratch / "load").write_bytes(os.fsencode("".join(f'/add "{n}"\n' for n in handed)))
    return (
        *("aider", "--yes-always"),
        *(f"--no-{flag}" for flag in (*_DECLINED, *_NO_GIT, *_PLAIN)),
        # Otherwise it takes a fenced block in the reply for an edit.
        *(("--chat-mode", "ask") if job.for_output else ()),
        *(f"--{kind}-history-file={job.scratch / kind}" for kind in ("input", "chat")),
        f"--load={job.scratch / 'load'}",
        *job.agent.args,
        f"--message-file={job.scratch / 'message'}",
        f"--llm-history-file={job.scratch / 'llm'}",
        f"--analytics-log={job.scratch / 'events'}",
    )


def _choose_files(job: Job) -> tuple[list[str], list[str]]:
    """As many text files as fit, first those that the prompt names. Then the names of the rest."""
    words = {word.rstrip(".") for word in re.findall(r"[\w.+@-]+", job.prompt)}

    def is_named(name: str) -> bool:
        return PurePath(name).name in words

    def rank(name: str) -> tuple[int, str]:
        return (2 if not is_named(name) else 0 if name in job.prompt else 1), name

    handed, others, room = [], [], _MOST_BYTES
    sizes = dict(_visible_files(job))
    for name in sorted(sizes, key=rank):
        wanted = is_named(name) or not any(part[0] == "." for part in PurePath(name).parts)
        holds_secrets = PurePath(name).name.startswith(".env")
        if wanted and not holds_secrets and sizes[name] <= room and _is_text(job, name):
            handed.append(name)
            room -= sizes[name] + len(name)
        else:
            others.append(name)
    return handed, others


def _visible_files(job: Job) -> Iterator[tuple[str, int]]:
    workspace = job.workspace
    for name in workspace.ignore.files(workspace.root, ""):
        if name.isprintable() and '"' not in name:  # aider's commands cannot quote the others.
            try:
                yield name, workspace.resolve(name).stat().st_size
            except (OutOfBounds, OSError):
                continue  # It is hidden, or a link that leads outside or nowhere.


def _is_text(job: Job, name: str) -> bool:
    try:
        return "\0" not in files.read_bytes(job.workspace.root / name).decode()
    except (UnicodeDecodeError, OSError):
        return False


def _log(job: Job, name: str) -> bytes:
    path = job.scratch / name
    return path.read_bytes() if path.exists() else b""


def _read(job: Job, finished: Finished) -> Report:
    sent = [event.properties for event in json_lines(_log(job, "events").splitlines(), _Event)]
    tokens = sum(message.total_tokens for message in sent)
    # A model that aider has no price for costs 0 in its log.
    usd = sum(message.cost for message in sent) if all(message.cost for message in sent) else None
    responses = _RESPONSE.findall(_log(job, "llm").decode(errors="replace"))
    reply = re.sub(r"(?m)^ASSISTANT ", "", responses[-1]) if responses else ""
    ending: Ending | None = "replied" if reply and finished.ok else None
    if not sent and (reply or finished.stopped):
        return Report(reply, ending=ending)  # A call was made, or may have been, and not logged.
    return Report(reply, tokens, usd, ending)


PROGRAM = Program(
    _command,
    _read,
    install="install it with `pipx install aider-chat`",
    log_in="set the key of its model, such as ANTHROPIC_API_KEY",
    # It opens the links in an error in a browser, and wraps lines, which would let the halves of a
    # key past the redactor.
    env={"BROWSER": "true", "COLUMNS": "100000"},
    reports_cost=True,
)
