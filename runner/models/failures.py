"""What a provider's error means: whether it will pass, and whether it may have been billed."""

import re
import socket
import time
from collections.abc import Iterator
from email.utils import mktime_tz, parsedate_tz

from runner.models.protocol import ModelError
from runner.text import one_line

# Providers answer 429 or 400 for these too, and no wait helps.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit balance|billing_hard_limit", re.I
)
_BAD_KEY = re.compile(
    r"api.?key.{0,20}(not valid|invalid)|missing.{0,30}(api.?key|credentials)", re.I
)
# Overflow has no status of its own, and litellm knows only some of its wordings.
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceeds the context (window|length)|maximum context length"
    r"|input is too long",
    re.I,
)
_STALE_THINKING = re.compile(r"invalid .?signature.? in .?thinking", re.I)
_LITELLM_PREFIX = re.compile(r"^(litellm\.\w+: |\w+Error: |\w+Exception - )+")
_MESSAGE_IN_JSON = re.compile(r'"(?:message|error)": ?"((?:[^"\\]|\\.)+)"')


def said(error: Exception) -> str:
    """The provider's own words. They are not cut short here: half a key would escape redaction."""
    text = _LITELLM_PREFIX.sub("", str(error).partition("Traceback")[0])
    inner = _MESSAGE_IN_JSON.search(text)
    return one_line(inner[1] if inner else text, 100_000)


def unsupported(error: Exception, *, sent_schema: bool) -> ModelError:
    # The rest is advice for those who call litellm themselves.
    cause = said(error).partition(" To drop ")[0]
    if sent_schema and "response_format" in cause:
        return ModelError("schema", cause)
    fix = "Correct the model's `params`, or name one that takes these."
    return ModelError("lasting", f"{cause} {fix}")


def classify(
    error: Exception, *, overflow: bool, sent_schema: bool, key_variable: str
) -> ModelError:
    status = getattr(error, "status_code", None) or 500
    headers = getattr(error, "litellm_response_headers", None) or {}
    words, causes = said(error), list(_causes(error))
    # OpenAI tells some errors apart by a code, which is in the body and not in the message.
    whole = f"{error} {getattr(error, 'body', '')}"
    too_large = any(getattr(cause, "status_code", None) == 413 for cause in causes)
    if overflow or too_large or _OVERFLOW.search(whole):
        return ModelError("overflow", words)
    if status == 402 or _NO_CREDIT.search(whole):
        return ModelError(
            "credit", f"the account behind {key_variable} has no credit left: {words}"
        )
    if status in (401, 403) or _BAD_KEY.search(words):
        return ModelError(
            "lasting", f"the key is missing or was refused, so check {key_variable}: {words}"
        )
    if status == 400 and _STALE_THINKING.search(words):
        return ModelError("thinking", words)
    if status == 400 and "does not support tools" in words:
        fix = "name one that can, or give the spec an `output` and no `tools`"
        return ModelError("lasting", f"it cannot call tools, so {fix}: {words}")
    if status in (400, 422) and sent_schema:
        return ModelError("schema", words)
    if status < 500 and status not in (408, 409, 429):
        return ModelError("lasting", f"the provider refused the request ({status}): {words}")
    if any(isinstance(cause, ConnectionRefusedError | socket.gaierror) for cause in causes):
        return ModelError("passing", f"the server cannot be reached, so check its address: {words}")
    # An error status means that nothing was made. Anything else may have cut off a billed reply.
    refused = any(type(cause).__name__.endswith("HTTPStatusError") for cause in causes)
    return ModelError(
        "passing",
        f"{status}: {words}" if refused else words,
        retry_after=_retry_after(headers.get("retry-after")),
        maybe_billed=not refused,
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen: set[int] = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _retry_after(header: str | None) -> float | None:
    if header and re.fullmatch(r"\d+(\.\d+)?", header.strip()):
        return float(header)
    date = parsedate_tz(header) if header else None
    return max(mktime_tz(date) - time.time(), 0) if date else None
