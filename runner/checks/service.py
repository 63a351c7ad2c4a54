"""`http`: a service that is sent the work and answers with a verdict."""

import hashlib
import urllib.error
import urllib.parse
import urllib.request
from functools import partial

import msgspec
import tenacity
from msgspec.structs import replace

from runner import posting
from runner.checks import stated
from runner.checks.base import Trial, could_not_run
from runner.core.verdict import Verdict
from runner.spec.model import HttpCheck
from runner.text import one_line
from runner.workspace import files

_ATTEMPTS = 3


def run(check: HttpCheck, trial: Trial) -> Verdict:
    runtime = trial.runtime
    about = {"run": runtime.state.run, "subgoal": trial.subgoal.name, "goal": trial.subgoal.goal}
    body = msgspec.json.encode({**about, "files": trial.read_all(check.files)})
    subject = hashlib.sha256(body + check.url.encode()).hexdigest()[:16]
    if trial.earlier and trial.earlier.subject == subject:
        return trial.earlier
    background = runtime.meter.background
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=tenacity.wait_exponential(0.5),
        sleep=background.sleep,
        reraise=True,
    )
    post = partial(posting.post_json, check.url, body, check.headers, check.timeout)
    try:
        answer = files.decoded(retrying(background.call, post, check.timeout))
    except urllib.error.HTTPError as error:
        return could_not_run(check, f"The service answered {error.code}: check it and its address.")
    except posting.ERRORS as error:
        cause = posting.cause(error)
        return could_not_run(check, f"The service gave no answer ({cause}): check its address.")
    if not (said := stated.read(answer)):
        shown = one_line(runtime.recorder.redact(answer), 200) or "nothing"
        return could_not_run(check, f'The service must answer {{"passed": ...}}, and said: {shown}')
    return replace(said.verdict(check), subject=subject)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code == 429 or error.code >= 500
    return isinstance(error, urllib.error.URLError | ConnectionError)
