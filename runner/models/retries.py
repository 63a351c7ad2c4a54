"""The one retry layer: which errors are waited out, and for how long."""

from collections.abc import Callable

import tenacity

from runner.models.protocol import ModelError

LONGEST_RETRY_AFTER = 900
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=60) + tenacity.wait_random(0, 0.25)


def retrying(retries: int, sleep: Callable[[float], None]) -> tenacity.Retrying:
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_will_pass),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=_pause,
        sleep=sleep,
        reraise=True,
    )


def _will_pass(error: BaseException) -> bool:
    if not isinstance(error, ModelError):
        return False
    return error.kind == "passing" and (error.retry_after or 0) <= LONGEST_RETRY_AFTER


def _pause(retry: tenacity.RetryCallState) -> float:
    error = retry.outcome.exception() if retry.outcome else None
    asked = error.retry_after if isinstance(error, ModelError) else None
    return _BACKOFF(retry) if asked is None else asked
