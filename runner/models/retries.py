"""The one retry layer: which errors are waited out, and for how long."""

from collections.abc import Callable

import tenacity

from runner.models.protocol import ModelError

LONGEST_RETRY_AFTER = 900
LONGEST_WITH_A_FALLBACK = 60
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=60) + tenacity.wait_random(0, 0.25)


def retrying(
    retries: int, sleep: Callable[[float], None], patience: float = LONGEST_RETRY_AFTER
) -> tenacity.Retrying:
    """A `Retry-After` of more than `patience` seconds is not waited for."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: _will_pass(error, patience)),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=_pause,
        sleep=sleep,
        reraise=True,
    )


def _will_pass(error: BaseException, patience: float) -> bool:
    if not isinstance(error, ModelError):
        return False
    return error.kind == "passing" and (error.retry_after or 0) <= patience


def _pause(retry: tenacity.RetryCallState) -> float:
    error = retry.outcome.exception() if retry.outcome else None
    asked = error.retry_after if isinstance(error, ModelError) else None
    return _BACKOFF(retry) if asked is None else asked
