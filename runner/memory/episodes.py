"""The episodic tier: what each earlier step tried, and why it failed."""

from runner.core.events import EpisodesFolded
from runner.core.state import Episode, Goal
from runner.memory.limits import limits_for
from runner.memory.summarizer import summarise
from runner.runtime import Runtime
from runner.spec.model import SubGoal
from runner.text import head_and_tail, listing, one_line, percent, size

_ENDINGS = {
    "replied": "",
    "turns": "It ran out of turns.",
    "gave_up": "It gave up.",
    "repeats": "It was ended for repeating the same calls.",
    "budget": "It was cut short by the budget.",
    "interrupted": "It was interrupted, and may have left its work half done.",
    "lost": "Its machine was lost, and with it what these calls wrote in the workspace.",
    "timeout": "It was ended at its timeout.",
}
_LABEL_BYTES = 100


def told(goal: Goal, limit: int) -> list[str]:
    """The summary of the oldest steps, then each of the later ones that fits."""
    digest = head_and_tail(goal.digest, limit // 3)
    latest = _latest(goal, limit - size(digest) - _LABEL_BYTES)
    lines = [f"Up to step {goal.episodes[goal.folded - 1].step}: {digest}"] if digest else []
    if untold := len(goal.episodes) - len(latest) - (goal.folded if digest else 0):
        lines.append(f"({untold} earlier steps are left out)")
    return lines + latest


def fold_if_full(runtime: Runtime, subgoal: SubGoal) -> None:
    """Fold all but the newest third of the room, so that the next fold is some steps away."""
    goal, limit = runtime.state.goals[subgoal.name], limits_for(runtime, subgoal).episodic
    fitting = len(_latest(goal, limit - size(goal.digest) - _LABEL_BYTES))
    if not subgoal.summarizer or goal.folded + fitting >= len(goal.episodes):
        return
    count = len(goal.episodes) - len(_latest(goal, limit // 3))
    lines = [tell(episode) for episode in goal.episodes[goal.folded : count]]
    summary = summarise(runtime, subgoal, "steps", goal.digest, lines, limit // 3)
    runtime.recorder.record(EpisodesFolded(count, summary))


def _latest(goal: Goal, limit: int) -> list[str]:
    lines: list[str] = []
    for episode in reversed(goal.episodes[goal.folded :]):
        # The last step's verdicts are shown in full further on, and so is an attempt at `output`.
        line = tell(episode, verdicts=bool(lines) or episode.undone, words=not goal.attempts)
        line = line if lines else head_and_tail(line, max(limit - 50, 50))
        limit -= size(line) + len("- \n")
        if lines and limit < 0:
            break
        lines.append(line)
    return lines[::-1]


def tell(episode: Episode, *, verdicts: bool = True, words: bool = True) -> str:
    # Progress would give away a hidden check's score.
    secret = any(verdict.hidden for verdict in episode.round.verdicts)
    reached = "was checked" if secret else f"reached {percent(episode.round.progress)}"
    parts = [f"Step {episode.step} {reached}.", _ENDINGS[episode.ending]]
    if episode.changed and words:
        parts.append(f"It changed {listing(list(episode.changed))}.")
    if episode.undone:
        parts.append("Its changes were undone.")
    if episode.actions:
        parts.append(f"Its last calls: {'; '.join(episode.actions)}.")
    if words and episode.account.strip():
        parts.append(f"It said: {one_line(episode.account, 400)}")
    failures = [verdict for verdict in episode.round.shown() if not verdict.passed]
    for verdict in failures[:3] if verdicts else ():
        parts.append(f"Failed `{verdict.check}`: {one_line(verdict.explanation()[-200:], 200)}")
    return " ".join(filter(None, parts))
