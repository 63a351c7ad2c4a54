"""`judge`: a separate model call that reads the work against a rubric."""

import hashlib
import os
import re

import msgspec
from msgspec.structs import replace

from runner import prompts
from runner.checks import stated
from runner.checks.base import Lacking, Trial, Unable
from runner.core.budget import Demand, prompt_bound
from runner.core.messages import Message, Request
from runner.core.ports import RunError
from runner.core.verdict import Verdict
from runner.models.meter import Call, TooLong
from runner.runtime import Runtime
from runner.spec.model import JudgeCheck, ModelSpec, SubGoal
from runner.text import listing, one_line
from runner.workspace import diffs, files
from runner.workspace.snapshots import files_in

ASKINGS = 3
_VERDICT_TOKENS = 300
# A prompt is reserved by the byte, and this is more bytes than a token of prose or code has.
_BYTES_PER_WRITTEN_TOKEN = 6
_FILE_FRAME_BYTES = 60
# The reason comes first, so that the decision follows from it.
_FORMAT = {
    "type": "object",
    "properties": {
        "reason": {"type": "string"},
        "missing": {"type": "array", "items": {"type": "string"}},
        "score": {"type": "number"},
        "passed": {"type": "boolean"},
    },
    "required": ["reason", "missing", "score", "passed"],
    "additionalProperties": False,
}


def run(check: JudgeCheck, trial: Trial) -> Verdict:
    runtime, subgoal = trial.runtime, trial.subgoal
    if not check.files and (verdict := trial.settled_for_item()):
        return verdict
    reply = {"the reply": runtime.state.goals[subgoal.name].reply}
    # A reply that was judged stays judged, whatever files later sub-goals change.
    if trial.earlier and trial.earlier.subject == _subject(
        check, _request(check, runtime, subgoal, reply)
    ):
        return trial.earlier
    work = trial.read_all(check.files) if check.files else _diff(runtime, subgoal) or reply
    if not any(map(str.strip, work.values())):
        raise Lacking("There is nothing to judge: no file has changed, and there is no reply.")
    request = _request(check, runtime, subgoal, work)
    subject = _subject(check, request)
    # Asked often enough about the same work, any judge says yes.
    if known := runtime.state.goals[subgoal.name].judged.get((check.name, subject)):
        return known
    try:
        questions = (f"{check.name}:{subject}:{vote}" for vote in range(check.votes))
        votes = [_vote(check, trial, request, question) for question in questions]
    except TooLong as error:
        raise Unable(
            f"{listing(list(work))} did not fit the window of {check.model.name} ({error}), and a "
            "part is never judged: name fewer `files`, or a judge with a larger window."
        ) from error
    return replace(_count(check, votes), subject=subject)


def _diff(runtime: Runtime, subgoal: SubGoal) -> dict[str, str]:
    goal = runtime.state.goals[subgoal.name]
    changes = runtime.guard.changes(goal.start if subgoal.item else None)
    if subgoal.item:
        own = set(runtime.state.own_paths(goal))
        changes = {path: pair for path, pair in changes.items() if path in own}
    text, too_large = diffs.unified(changes, runtime.recorder.blobs)
    if too_large:
        raise Unable(
            f"{listing(too_large)} is too large for a diff, and no part is judged: name `files`."
        )
    return (
        {f"the diff of {listing(list(files_in(changes)))}": runtime.recorder.redact(text)}
        if text
        else {}
    )


def _subject(check: JudgeCheck, request: Request) -> str:
    asked = [request, check.model.name, check.votes, check.threshold]
    return hashlib.sha256(msgspec.json.encode(asked)).hexdigest()[:16]


def _count(check: JudgeCheck, votes: list[Verdict]) -> Verdict:
    ayes = sum(vote.passed for vote in votes)
    carried = ayes * 2 > len(votes)
    verdict = next(vote for vote in votes if vote.passed == carried)
    score = sum(vote.score for vote in votes) / len(votes)
    reason = f"{ayes} of {len(votes)} votes pass. {verdict.reason}" if votes[1:] else verdict.reason
    if carried and round(score, 9) < check.threshold:
        reason = f"The score is {score:.2f}, and must be at least {check.threshold:g}. {reason}"
        return replace(verdict, status="fail", score=score, reason=reason)
    return replace(verdict, score=score, reason=reason)


def _reference(check: JudgeCheck, runtime: Runtime) -> str:
    given = check.reference or ""
    looks_like_a_path = re.fullmatch(r"[\w./-]+\.[A-Za-z]\w{0,7}", given)
    if not looks_like_a_path and not os.path.isfile(runtime.workspace.root / given):
        return given
    try:
        return runtime.recorder.redact(runtime.workspace.read_text(given))
    except OSError as error:
        fix = "The path is relative to the workspace."
        raise RunError(
            "check", f"The judge's reference {given} cannot be read: {error.strerror}. {fix}"
        ) from error


def _vote(check: JudgeCheck, trial: Trial, request: Request, question: str) -> Verdict:
    model = _within(check.model, check.timeout)
    for asking in range(ASKINGS):
        call = Call(model, "judge", request, f"{question}:{asking}", subgoal=trial.subgoal.name)
        reply = trial.runtime.meter.ask(call)
        if not reply.cut_off and (verdict := stated.read(reply.message.text)):
            return verdict.verdict(check)
        if not asking:
            system, task = request.messages
            reminder = Message("user", f"{task.text}\n\n{prompts.render('checks/judge_again')}")
            request = replace(request, messages=(system, reminder))
    last = one_line(reply.message.text, 200) or "nothing"
    raise Unable(
        f"{model.name} gave no readable verdict in {ASKINGS} tries (it last said: {last}). "
        "Name a stronger judge in `models.judge`, or give it more `max_output_tokens`.",
    )


def _within(model: ModelSpec, seconds: float) -> ModelSpec:
    fallbacks = tuple(_within(each, seconds) for each in model.fallbacks)
    return replace(model, timeout=min(model.timeout, seconds), fallbacks=fallbacks)


def _request(
    check: JudgeCheck, runtime: Runtime, subgoal: SubGoal, work: dict[str, str]
) -> Request:
    task = prompts.render(
        "checks/judge_task",
        run_goal=subgoal.run_goal,
        subgoal=subgoal,
        rubric=check.rubric,
        revisions=runtime.state.goals[subgoal.name].revisions,
        reference=_reference(check, runtime),
        work=work,
        # The work cannot hold its own hash, so it cannot close its frame and speak as the user.
        seal=hashlib.sha256(repr(work).encode()).hexdigest()[:8],
    )
    messages = (Message("system", prompts.render("checks/judge")), Message("user", task))
    return Request(messages, response_schema=_FORMAT)


def one_round(runtime: Runtime, subgoal: SubGoal) -> Demand:
    """What judging will need of the budget, given how long the maker's next reply is."""
    need = Demand()
    for check in subgoal.checks:
        if not isinstance(check, JudgeCheck):
            continue
        root = runtime.workspace.root
        # The output as it stands will not be judged: the reply replaces it.
        state = runtime.state
        changed = (
            state.own_paths(state.goals[subgoal.name]) if subgoal.item else state.files.changed
        )
        names = files.expand(root, check.files) or changed
        paths = [root / name for name in names if name != subgoal.output]
        size = sum(path.stat().st_size for path in paths if os.path.isfile(path))
        if not check.files and (step := runtime.state.step):
            size += sum(len(call.arguments) for said in step.window.messages for call in said.calls)
        prompt = prompt_bound(_request(check, runtime, subgoal, {}), check.model.name)
        prompt += size + _FILE_FRAME_BYTES * (len(paths) + 1)
        cost = runtime.meter.worst_case(check.model, prompt)
        reading = runtime.meter.worst_case(check.model, _BYTES_PER_WRITTEN_TOKEN).fixed
        shortest = runtime.meter.models[check.model].profile.shortest_reply
        need += Demand(cost.at(shortest + _VERDICT_TOKENS) * check.votes, reading * check.votes)
    return need
