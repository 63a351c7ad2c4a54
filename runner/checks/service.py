"""`http`: a service that is sent the work and answers with a verdict."""

import base64
import hashlib
import http.client
import string
import urllib.error
import urllib.parse
import urllib.request

import msgspec
import tenacity
from msgspec.structs import replace

from runner import posting
from runner.checks import stated
from runner.checks.base import Trial, could_not_run
from runner.core.verdict import Verdict
from runner.spec.model import HttpCheck
from runner.text import one_line

_ATTEMPTS = 3
_LONGEST_ANSWER = 1_000_000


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
    # The address may hold a secret, so no message here repeats it.
    try:
        answer = retrying(background.call, lambda: _post(check, body), check.timeout)
    except urllib.error.HTTPError as error:
        return could_not_run(check, f"The service answered {error.code}: check it and its address.")
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = getattr(error, "reason", type(error).__name__)
        return could_not_run(check, f"The service gave no answer ({cause}): check its address.")
    if not (said := stated.read(answer)):
        shown = one_line(runtime.recorder.redact(answer), 200) or "nothing"
        return could_not_run(check, f'The service must answer {{"passed": ...}}, and said: {shown}')
    return replace(said.verdict(check), subject=subject)


def _post(check: HttpCheck, body: bytes) -> str:
    address = urllib.parse.urlsplit(check.url)
    login, _, host = address.netloc.rpartition("@")
    headers = {"Content-Type": "application/json", "User-Agent": "looprun"}
    if login:
        encoded = base64.b64encode(urllib.parse.unquote_to_bytes(login)).decode()
        headers["Authorization"] = f"Basic {encoded}"
    path, query = (urllib.parse.quote(part, safe=string.punctuation) for part in address[2:4])
    url = address._replace(netloc=host, path=path, query=query).geturl()
    request = urllib.request.Request(url, body, headers | dict(check.headers))
    with posting.opener().open(request, timeout=check.timeout) as response:
        return bytes(response.read(_LONGEST_ANSWER)).decode("utf-8-sig", errors="replace")


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code == 429 or error.code >= 500
    return isinstance(error, urllib.error.URLError | ConnectionError)
