"""`output`: the maker's final reply, written to a file."""

from pathlib import PurePath

from runner.core.events import Observed
from runner.core.state import Step
from runner.runtime import Runtime
from runner.spec.model import SubGoal
from runner.text import first_fenced_block, unfenced
from runner.workspace import files
from runner.workspace.workspace import OutOfBounds

# In these a fence is content.
_PROSE = {".md", ".markdown", ".mdx", ".txt", ".text"}


def write(runtime: Runtime, subgoal: SubGoal, step: Step) -> Observed:
    name = subgoal.output
    if not name:
        return Observed()
    if step.ending != "replied":
        written_before = runtime.state.goals[subgoal.name].wrote
        return Observed() if written_before else _unwritten(name, "The step had no final reply")
    if step.cut_off:
        return _unwritten(name, "The reply was cut off at the token limit")
    content = _content(step.reply, name)
    if not content.strip():
        return _unwritten(name, "The reply was empty")
    data = (content if content.endswith("\n") else content + "\n").encode()
    try:
        files.write(runtime.workspace.resolve(name), data)
    except (OutOfBounds, IsADirectoryError, NotADirectoryError, FileExistsError) as error:
        return _unwritten(name, f"Something else is in the way ({error})")
    return Observed(output=runtime.recorder.blobs.put(data))


def _unwritten(name: str, cause: str) -> Observed:
    return Observed(problem=f"{cause}, so {name} was not written.")


def _content(reply: str, name: str) -> str:
    if PurePath(name).suffix.lower() in _PROSE:
        return reply
    if (inside := unfenced(reply)) != reply:
        return inside
    # Models like to put a sentence before or after their one block.
    alone = sum(line.startswith("```") for line in reply.splitlines()) == 2
    block = first_fenced_block(reply) if alone else None
    return reply if block is None else block
