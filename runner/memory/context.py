"""A sub-goal's `context`, read afresh for each step."""

from collections.abc import Iterator

from runner.core.ports import RunError
from runner.memory.limits import can_act
from runner.runtime import Runtime
from runner.spec.model import Context, SubGoal, show_command
from runner.text import head_and_tail, listing, size
from runner.workspace import files

_COMMAND_SECONDS = 600
_AGENTS_MD = "AGENTS.md"


def gather(runtime: Runtime, subgoal: SubGoal, limit: int, shrink: int) -> list[tuple[str, str]]:
    """Each piece with its title, within `limit` bytes in all."""
    entries = (*_house_rules(runtime, subgoal), *subgoal.context)
    pieces = list(
        dict.fromkeys(piece for each in entries for piece in _read(runtime, subgoal, each))
    )
    pieces = [(title, runtime.recorder.redact(text)) for title, text in pieces]
    sizes = sorted(size(text) for _, text in pieces)
    if shrink > 1 and can_act(runtime, subgoal):
        limit = min(limit, max(sum(sizes), 2_000 * shrink)) // shrink
    if sum(sizes) <= limit:
        return pieces
    if not can_act(runtime, subgoal):
        raise RunError(
            "workspace",
            f"The context ({listing([title or 'text' for title, _ in pieces])}) is {sum(sizes):,} "
            f"bytes, and the model has room for {limit:,}. Give less context, give the maker "
            "`tools` to read it with, or use a model with a larger `context_window`.",
        )
    # Small pieces stay whole, and the large ones share what is left.
    share = max((limit - sum(sizes[:index])) // (len(sizes) - index) for index in range(len(sizes)))
    return [(title, head_and_tail(text, share)) for title, text in pieces]


def _house_rules(runtime: Runtime, subgoal: SubGoal) -> list[Context]:
    root = runtime.workspace.root
    path = (root / _AGENTS_MD).resolve()
    wanted = runtime.spec.agents_md and can_act(runtime, subgoal)
    # The spec has not named it, so a link must not bring in a file from elsewhere.
    return [Context(file=_AGENTS_MD)] if wanted and path.is_file() and root in path.parents else []


def _read(runtime: Runtime, subgoal: SubGoal, entry: Context) -> Iterator[tuple[str, str]]:
    workspace = runtime.workspace
    if entry.text:
        yield "", entry.text
    if entry.shell:
        with workspace.processes.run(
            entry.shell,
            timeout=_COMMAND_SECONDS,
            poll=runtime.deadline.poll,
            confined="maker",
            interleave=True,
        ) as finished:
            ending = "" if finished.ok else f"\n[the command {finished.ending}]"
            yield f"$ {show_command(entry.shell)}", finished.text() + ending
        workspace.processes.end_all()
        runtime.guard.settle_check()
    for name in files.expand(workspace.root, [entry.file] if entry.file else []):
        if workspace.hides(name):
            continue
        try:
            yield name, workspace.read_text(name)
        except OSError as error:
            # A maker with tools may be meant to write it. One without could only make it up.
            if not can_act(runtime, subgoal) and name != subgoal.output:
                fix = f"The path is relative to the workspace, {workspace.root}."
                message = f"The context file {name} cannot be read: {error.strerror}. {fix}"
                raise RunError("workspace", message) from error
            yield name, f"[{error.strerror}]"
