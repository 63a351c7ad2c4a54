"""`judge`: a separate model call that reads the work against a rubric."""

import hashlib
import os

import msgspec
from msgspec.structs import replace

from runner import prompts
from runner.checks import stated
from runner.checks.base import Trial, could_not_run
from runner.core.budget import Demand, prompt_bound
from runner.core.messages import Message, Request
from runner.core.text import listing, one_line
from runner.core.verdict import Verdict
from runner.models.meter import Call, TooLong
from runner.runtime import Runtime
from runner.spec.model import JudgeCheck, SubGoal
from runner.workspace import files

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
    work = trial.read_all(check.files)
    request = _request(check, trial.runtime, trial.subgoal, work)
    subject = hashlib.sha256(msgspec.json.encode([request, check.model.name])).hexdigest()[:16]
    if trial.earlier and trial.earlier.subject == subject:
        return trial.earlier
    try:
        return replace(_vote(check, trial, request, f"{check.name}:{subject}"), subject=subject)
    except TooLong as error:
        return could_not_run(
            check,
            f"{listing(list(work))} did not fit the window of {check.model.name} ({error}), and a "
            "part is never judged: name fewer `files`, or a judge with a larger window.",
        )


def _vote(check: JudgeCheck, trial: Trial, request: Request, question: str) -> Verdict:
    model = replace(check.model, timeout=min(check.model.timeout, check.timeout))
    for asking in range(ASKINGS):
        reply = trial.runtime.meter.ask(Call(model, "judge", request, f"{question}:{asking}"))
        if not reply.cut_off and (verdict := stated.read(reply.message.text)):
            return verdict.verdict(check)
        if not asking:
            system, task = request.messages
            reminder = Message("user", f"{task.text}\n\n{prompts.render('checks/judge_again')}")
            request = replace(request, messages=(system, reminder))
    last = one_line(reply.message.text, 200) or "nothing"
    return could_not_run(
        check,
        f"{model.name} gave no readable verdict in {ASKINGS} tries (it last said: {last}). "
        "Name a stronger judge in `models.judge`, or give it more `max_output_tokens`.",
    )


def _request(
    check: JudgeCheck, runtime: Runtime, subgoal: SubGoal, work: dict[str, str]
) -> Request:
    task = prompts.render(
        "checks/judge_task",
        run_goal=runtime.spec.goal,
        subgoal=subgoal,
        rubric=check.rubric,
        revisions=runtime.state.goals[subgoal.name].revisions,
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
        paths = [root / name for name in files.expand(root, check.files) if name != subgoal.output]
        size = sum(path.stat().st_size for path in paths if os.path.isfile(path))
        prompt = prompt_bound(_request(check, runtime, subgoal, {}), check.model.name)
        prompt += size + _FILE_FRAME_BYTES * (len(paths) + 1)
        cost = runtime.meter.worst_case(check.model, prompt)
        reading = runtime.meter.worst_case(check.model, _BYTES_PER_WRITTEN_TOKEN).fixed
        shortest = runtime.meter.models[check.model].profile.shortest_reply
        need += Demand(cost.at(shortest + _VERDICT_TOKENS), reading)
    return need
