"""Sub-goals, and the verdicts that move them."""

from runner.core import events as ev
from runner.core.brakes import Scores, Swings
from runner.core.fold.table import transition
from runner.core.state import Episode, Goal, State, Stint
from runner.core.verdict import Round
from runner.text import head_and_tail


@transition
def _subgoal_started(state: State, event: ev.SubgoalStarted) -> None:
    goal = state.goals[event.subgoal]
    goal.status = "active"
    goal.stints += 1
    goal.lists_seen.clear()
    state.stint = Stint(goal.name, scores=Scores(progress_to_beat(goal.round)))


def progress_to_beat(before: Round | None) -> float:
    # Checks that passed before any work set no bar, for no step could beat it.
    return before.progress if before and not before.passed else 0.0


@transition
def _subgoal_passed(state: State, event: ev.SubgoalPassed) -> None:
    goal = state.goals[event.subgoal]
    goal.status, goal.closed = "passed", False
    goal.passes += 1
    state.stint = state.cap = None
    if goal.passes == 1:
        state.swings = Swings()
    _note_passing_checks(state)


@transition
def _subgoal_reopened(state: State, event: ev.SubgoalReopened) -> None:
    state.goals[event.subgoal].status = "pending"


@transition
def _subgoal_skipped(state: State, event: ev.SubgoalSkipped) -> None:
    state.goals[event.subgoal].status = "skipped"


@transition
def _subgoal_closed(state: State, event: ev.SubgoalClosed) -> None:
    goal = state.goals[event.subgoal]
    goal.closed = goal.was_closed = True


@transition
def _checked(state: State, event: ev.Checked) -> None:
    state.verdicts.append(verdict := event.verdict)
    if state.review and state.review[1].check == verdict.check:
        goal, state.review = state.goals[state.review[0]], None
        goal.judged[verdict.check, verdict.subject] = verdict
        if not verdict.passed and not verdict.hidden:
            goal.revisions.append(verdict.reason)


@transition
def _verified(state: State, event: ev.Verified) -> None:
    goal = state.goals[event.subgoal]
    goal.round, goal.verified_at = Round(tuple(state.verdicts), event.checks), state.revision
    state.verdicts, state.answers = [], {}
    if state.review and state.review[0] == goal.name:
        state.review = None  # Another check has failed first, so the files are other ones now.
    goal.judged |= {
        (each.check, each.subject): each for each in goal.round.verdicts if each.subject
    }
    _note_test_counts(goal, goal.round, event.purpose)
    _note_rewrites(state, goal, goal.round)
    if event.purpose == "step":
        _finish_step(state, goal, goal.round)
    elif state.stint and goal is state.active and not state.stint.steps:
        state.stint.scores.bar = progress_to_beat(goal.round)
    # A pass of the active sub-goal is noted only once the earlier ones have been checked again.
    if not (goal is state.active and goal.round.passed):
        _note_passing_checks(state)


def _note_test_counts(goal: Goal, result: Round, purpose: ev.Purpose) -> None:
    for verdict in result.verdicts:
        if verdict.tests is not None and (purpose == "baseline" or verdict.check in goal.recount):
            goal.floors[verdict.check] = verdict.tests
            goal.recount.discard(verdict.check)


def _note_rewrites(state: State, goal: Goal, result: Round) -> None:
    """When a check rewrites the work, as a formatter does, what passed is no longer what is there.

    Only once for each step, because a check may write something new every time.
    """
    files = state.files
    if files.rewritten and result.passed and goal.name not in files.rewriters:
        files.rewriters.add(goal.name)
        state.revision += 1
    files.rewritten = False


def _finish_step(state: State, goal: Goal, result: Round) -> None:
    step, stint = state.step, state.stint
    assert step and step.ending and step.observed and stint
    episode = Episode(
        step=step.number,
        ending=step.ending,
        actions=tuple(step.actions),
        account=head_and_tail(step.reply, 1_500),
        round=result,
        before=step.before,
        changed=step.observed.changed,
        tampered=tuple(sorted(step.tampered)),
    )
    goal.episodes.append(episode)
    if step.ending in ev.CUT_SHORT:
        goal.revised |= step.before.revised
    if gained := result.progress > stint.scores.best:
        stint.copies = False  # This attempt is worth building on.
    if gained or step.ending not in ev.CUT_SHORT:
        stint.scores.steps.append(result.progress)
    stint.setback = bool(step.before.round and result.is_setback_from(step.before.round))
    stint.ending, state.step = step.ending, None


def _note_passing_checks(state: State) -> None:
    if not state.stint and any(map(state.is_stale, state.with_status("passed"))):
        return
    state.swings.add(
        frozenset(
            (goal.name, verdict.check)
            for goal in state.goals.values()
            for verdict in (goal.round.verdicts if goal.round else ())
            if verdict.passed
        )
    )
