"""`rpm`. The pacer's clock stands still, so each wait shows which turn a call was given."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pytest

from runner.models import pacing
from runner.models.background import Background
from runner.spec.build.parts import model
from support.project import shell, wait_for, write
from support.provider import Error, Provider
from support.provider_runs import Viewer, run_watched

SPEC = {"goal": "Greet", "checks": [{"shell": "grep hello a.txt"}]}
LETTER = {**SPEC, "output": "a.txt", "checks": [{"match": "hello"}]}
GREET = write("a.txt", "hello")


@pytest.fixture
def name():
    """Turns outlive a test, and a port may be used again."""
    return uuid4().hex


@pytest.fixture(autouse=True)
def _still_clock(monkeypatch):
    monkeypatch.setattr(pacing, "monotonic", lambda: 0)


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(Background, "sleep", lambda _, seconds: waits.append(seconds))
    return waits


def test_retries_and_other_roles_keep_to_the_maker_s_rpm(project, provider, name, waits):
    busy = Error(429, headers={"Retry-After": 0})
    provider.script(busy, GREET, "Done.", json.dumps({"passed": True}))
    models = {"maker": provider.model(name=name, rpm=6), "judge": provider.model(name=name)}

    outcome = project.run({**SPEC, "checks": [{"judge": "It greets."}], "models": models})

    assert (outcome.code, waits) == (0, [0, 10, 20, 30])


def test_runs_share_the_turns_of_one_model_at_one_address(project, provider, name, waits):
    provider.otherwise = "hello"
    with Provider("hello") as elsewhere:
        for server, called in [(provider, name)] * 2 + [(elsewhere, name), (provider, f"{name}2")]:
            assert project.run({**LETTER, "model": server.model(name=called, rpm=2)}).code == 0

    assert waits == [30]


def test_callers_in_many_threads_each_get_a_turn_of_their_own(name):
    paced, waits, together = model({"name": name, "rpm": 60}, Path()), [], threading.Barrier(20)

    def sleep(seconds):
        waits.append(seconds)
        together.wait(60)

    pacing.Pacer([]).wait_turn(paced, sleep)
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda _: pacing.Pacer([]).wait_turn(paced, sleep), range(20)))

    assert sorted(waits) == list(range(1, 21))


def test_a_turn_that_has_come_by_itself_is_not_waited_for(name, monkeypatch):
    paced, waits = model({"name": name, "rpm": 6}, Path()), []
    for now in (0, 4, 100, 101):
        monkeypatch.setattr(pacing, "monotonic", lambda now=now: now)
        pacing.Pacer([]).wait_turn(paced, waits.append)

    assert waits == [6, 9]


def test_the_wait_ends_at_the_cap_on_time_and_gives_up_its_turn(project, provider, name):
    provider.otherwise = "hello"
    spec, viewer = {**LETTER, "model": provider.model(name=name, rpm=0.1)}, Viewer(False)
    assert project.run(spec).code == 0

    results = [run_watched(project, {**spec, "budget": {"time": 1.5}}, viewer) for _ in range(2)]

    assert [(result.reason, result.usage.calls) for result in results] == [("time", 0)] * 2
    assert [text for text in viewer.activities if "rpm" in text] == [
        "keeping to rpm, next call in 10m"
    ] * 2


def test_the_wait_ends_when_the_run_is_cancelled(project, provider, name):
    provider.script(shell("true"))
    spec, viewer = {**SPEC, "model": provider.model(name=name, rpm=0.1)}, Viewer(False)

    def cancel():
        wait_for(lambda: any("rpm" in text for text in viewer.activities))
        return project.finish(project.start("cancel", "last"))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(cancel)
        result = run_watched(project, spec, viewer)

    assert (result.status, result.reason, len(provider.requests)) == ("stopped", "cancelled", 1)
