"""`consume`, against Redis and moto's SQS. What takes signals runs as a process of its own."""

import errno
import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from runner.fleet.queues.breaker import Breaker
from runner.fleet.queues.protocol import Settings
from runner.fleet.queues.table import queue_at
from support import brokers, chaos
from support.project import call, wait_for, write

INPUTS = {"name": {"type": "string"}, "size": {"type": "integer", "default": 1}}
SPEC = {
    "inputs": INPUTS,
    "goal": "Greet {{ inputs.name }}",
    "checks": [{"shell": "test -f greeting"}],
    "commit": [{"shell": 'echo "$INPUT_NAME" >> "$LOOPRUN_ORIGINAL/../delivered"'}],
}
WORK = [write("greeting", "Hello"), "Done."]
on_redis = pytest.mark.parametrize("queue", ["redis"], indirect=True)
on_sqs_when_thorough = pytest.mark.parametrize(
    "queue", ["redis", pytest.param("sqs", marks=pytest.mark.thorough)], indirect=True
)
on_sqs = pytest.mark.parametrize("queue", ["sqs"], indirect=True)


@pytest.fixture(scope="session")
def redis():
    with brokers.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def sqs():
    with brokers.Sqs() as server:
        yield server


@pytest.fixture(params=brokers.BROKERS)
def queue(request):
    return request.getfixturevalue(request.param).new_queue()


def consume(project, queue, *flags):
    # Under 8 seconds, a claim shortens each wait for an SQS message from 5 seconds to 1.
    usual = ["--until-empty", "--json", "--claim", "7s"]
    return project.cli("consume", "spec.yaml", "--from", queue.url, *usual, *flags)


def start(project, queue, *flags, name="consumer"):
    """The process, and a way to read what it has said so far."""
    log = project.base / f"{name}.log"
    environment = os.environ | {"LOOPRUN_QUEUE_URL": queue.url}
    with log.open("w") as file:
        process = project.start("consume", "spec.yaml", *flags, stderr=file, env=environment)
    return process, log.read_text


def delivered(project):
    path = project.base / "delivered"
    return sorted(path.read_text().split()) if path.exists() else []


def stalling(project, begun=1):
    """Write a spec whose check waits to be let go. Returns a wait for that many to be there."""
    wait = f"until test -f {project.base}/go; do sleep 0.05; done"
    check = f"test -f greeting && echo $$ >> {project.base}/begun && {wait}"
    project.spec(SPEC | {"checks": [{"shell": check}]}, maker=WORK)
    (log := project.base / "begun").touch()
    return lambda: wait_for(lambda: len(found := log.read_text().split()) >= begun and found)


def let_go(project):
    (project.base / "go").touch()


def opened(queue, claim):
    other = queue_at(queue.url, Settings(claim, 5, None))
    other.open()
    return other


# Tasks and their runs


def test_each_task_gets_one_run_however_often_it_is_sent(project, queue):
    project.spec(SPEC, maker=WORK)
    order = {"name": "order", "@id": "../order 7"}
    for task in ({"name": "007", "size": 3}, {"name": "007", "size": 3}, order):
        queue.send(task)
    queue.send({"name": "other", "@id": order["@id"]})

    first = consume(project, queue, "-j", "3")
    queue.send(order)
    again = consume(project, queue)

    assert (first.code, again.code, queue.left()) == (0, 0, 0)
    assert delivered(project) == ["007", "007", "order", "other"]
    results = {each["result"]["run"]: each["result"] for each in first.json}
    assert len(results) == 4 and {"name": "007", "size": 3} in [
        r["inputs"] for r in results.values()
    ]
    assert results[again[0]["result"]["run"]] == again[0]["result"]
    assert again[0]["result"]["run"].startswith("order-7-")
    assert [line.split()[2] for line in first.stderr.splitlines()[1:-1]] == ["acknowledged;"] * 4
    assert not list(project.home.glob("runs/*")) and not project.exists("greeting")
    assert brokers.PASSWORD not in first.stderr + first.stdout


@on_redis
def test_each_task_may_have_an_output_of_its_own(project, queue):
    spec = {"inputs": INPUTS, "goal": "Greet", "checks": [{"match": "Hello"}]}
    project.spec(spec | {"output": "out/{{ inputs.name }}.txt"}, maker=["Hello"])
    for name in ("a", "b", "../../outside"):
        queue.send({"name": name})

    consume(project, queue, "-j", "2")

    assert sorted(path.name for path in project.root.glob("out/*")) == ["a.txt", "b.txt"]
    assert len(queue.dead_letters()) == 1 and not project.exists("../outside.txt")


@on_redis
def test_each_group_of_a_stream_has_runs_of_its_own(project, queue):
    project.spec(SPEC, maker=WORK)
    queue.send_text('{"name": "a"}')

    consume(project, queue)
    queue.url += "&group=second"
    consume(project, queue)

    assert delivered(project) == ["a", "a"]


@on_redis
def test_a_run_that_waits_or_is_out_of_budget_frees_its_task(project, queue):
    project.spec(SPEC, maker=[call("give_up", reason="I cannot."), *WORK])
    queue.send({"name": "a"})
    [waiting] = consume(project, queue).json
    project.spec(SPEC, maker=["Not yet."])
    queue.send({"name": "b"})
    [spent] = consume(project, queue, "--set", "budget.steps=1").json

    assert [each["result"]["status"] for each in (waiting, spent)] == ["waiting", "budget"]
    assert (queue.left(), queue.dead_letters()) == (0, [])
    project.spec(SPEC, maker=[call("give_up", reason="I cannot."), *WORK])
    assert project.cli("approve", waiting["result"]["run"]).code == 0
    assert delivered(project) == ["a"]


@on_redis
@pytest.mark.parametrize(("failures", "left"), [(1, 0), (99, 1)])
def test_trouble_in_removing_a_copy_ends_no_consumer(project, queue, monkeypatch, failures, left):
    """As when a span's receipt lands in the folder, or a container left files of root's."""
    remove, trouble = shutil.rmtree, [OSError(errno.ENOTEMPTY, "Directory not empty")] * failures

    def racing(path, **options):
        if trouble and Path(path).parent.name == "runs":
            raise trouble.pop()
        remove(path, **options)

    project.spec(SPEC, maker=WORK)
    queue.send({"name": "a"})
    monkeypatch.setattr(shutil, "rmtree", racing)

    assert (consume(project, queue).code, queue.left()) == (0, 0)
    assert len(list(project.home.glob("runs/*"))) == left


# Dead letters


def test_a_task_that_can_never_run_is_a_dead_letter_with_its_reason(project, queue):
    reasons = {
        "{name": "is not JSON",
        "[1]": "is not a JSON object",
        '{"name": "\\ud800"}': "is not JSON",
        '{"nmae\\u001b\\uffff": "a"}': "no such input",
        '{"name": "a", "size": "big"}': "is not of type 'integer'",
        '{"name": "a\\u0000"}': "NUL",
        '{"name": "a", "@id": true}': "`@id` must be",
        '{"name": ' + "[" * 5000 + "]" * 5000 + "}": "nested more than",
        json.dumps({"name": "long " * 20_000}): "too large",
    }
    project.spec(SPEC | {"model": {"name": project.script(maker=WORK), "context_window": 16_000}})
    for text in (*reasons, '{"name": "good"}'):
        queue.send_text(text)

    outcome = consume(project, queue)

    letters = {letter["text"]: letter["reason"] for letter in queue.dead_letters()}
    assert letters.keys() == reasons.keys()
    assert [reason for text, reason in reasons.items() if reason not in letters[text]] == []
    assert (outcome.code, queue.left(), delivered(project)) == (0, 0, ["good"])
    assert len(project.cli("runs", "--json").json) == 1
    assert outcome.stderr.endswith("left the queue: 9 dead-lettered, 1 passed.\n")
    assert len(outcome.stderr.splitlines()) == 12 and "\x1b" not in outcome.stderr


@on_redis
def test_bytes_that_are_no_text_or_too_many_are_dead_letters(project, queue):
    project.spec(SPEC, maker=WORK)
    queue.send({"name": b"caf\xe9"})
    queue.send({"name": "x" * 10_000_001})

    consume(project, queue)

    first, second = queue.dead_letters()
    assert "not UTF-8" in first["reason"] and "over 10 MB" in second["reason"]
    assert queue.client.xrange(f"{queue.name}:dead", count=1)[0][1][b"name"] == b"caf\xe9"


def test_a_dead_letter_of_a_fifo_queue_keeps_all_even_with_no_room_for_its_reason(project, sqs):
    queue = sqs.new_queue(".fifo", FifoQueue="true", MaximumMessageSize="1024")
    project.spec(SPEC, maker=WORK)
    trace = {"MessageAttributes": {"trace": {"DataType": "String", "StringValue": "t"}}}
    queue.send_text("x" * 1024, MessageGroupId="g", MessageDeduplicationId="1")
    queue.send_text("y", MessageGroupId="g", MessageDeduplicationId="2", **trace)

    consume(project, queue)

    *long, short = queue.dead_letters()
    assert long[0]["text"] == "x" * 1024 and "not JSON" in long[-1]["reason"]
    assert (short["text"], short["trace"], queue.left()) == ("y", "t", 0)


@on_sqs_when_thorough
def test_a_task_stays_when_its_dead_letter_cannot_be_written(project, queue):
    project.spec(SPEC, maker=WORK)
    _, said = start(project, queue)
    wait_for(lambda: "Taking tasks" in said())
    queue.break_dead_letters()

    queue.send_text("no JSON")

    wait_for(lambda: "will be delivered again" in said())
    assert queue.left() == 1


# Errors


def test_a_run_that_ends_in_error_is_resumed_after_a_pause_and_at_last_given_up(project, queue):
    flaky = f"test $INPUT_NAME = flaky && ! mkdir {project.base}/failed-once"
    project.spec(SPEC | {"commit": [{"shell": flaky}]}, maker=WORK)
    queue.send({"name": "flaky"})
    queue.send({"name": "broken"})

    outcome = consume(project, queue, "--attempts", "2", "--pause", "1s")

    ends = {each["result"]["inputs"]["name"]: each["result"] for each in outcome.json}
    assert (ends["flaky"]["status"], ends["flaky"]["usage"]["calls"]) == ("passed", 2)
    [letter] = queue.dead_letters()
    assert letter["run"] == ends["broken"]["run"] and "attempt 2 of 2" in letter["reason"]
    first, second = project.events("run_ended", letter["run"])
    assert second["at"] - first["at"] >= 1 and queue.left() == 0


@on_redis
def test_a_pause_may_be_longer_than_a_claim(project, queue):
    project.spec(SPEC, maker=[])
    queue.send({"name": "a"})

    consume(project, queue, "--attempts", "2", "--pause", "2s", "--claim", "1s")

    first, second = project.events("run_ended")
    assert second["at"] - first["at"] >= 2


@on_redis
def test_an_outage_does_not_work_through_the_queue(project, queue):
    project.spec(SPEC, maker=[])
    for number in range(10):
        queue.send({"name": f"n{number}"})
    process, said = start(project, queue, "--pause", "1h", "--until-empty")

    wait_for(lambda: "none is taken for 1h" in said())
    time.sleep(0.5)
    process.send_signal(signal.SIGHUP)

    assert project.finish(process).code == 130
    assert len(project.cli("runs", "--json").json) == 2 and queue.left() == 10


def test_a_consumer_rests_ever_longer_but_not_for_one_task_alone():
    breaker = Breaker(10)

    def fail(*runs):
        return [breaker.note_failure(run, time.monotonic()) for run in runs]

    assert fail(*"aaababab") == [0, 0, 0, 10, 20, 40, 80, 160] and fail("c") == [160]
    assert breaker.note_failure("begun before the rest", 0) == 0
    breaker.note_success()
    assert (breaker.seconds_left(), fail("a", "b")) == (0, [0, 10])


@on_redis
@pytest.mark.parametrize(
    ("change", "flags", "said"),
    [
        ({"goal": "{{ inputs.name }} {{ env.NOT_SET }}"}, (), "`env.NOT_SET` is not set"),
        ({}, ("-i", "size=big"), "is not of type 'integer'"),
        ({"output": "greeting", "commit": []}, (), "would overwrite each other"),
        ({}, ("-C", "nowhere"), "is not a folder"),
        ({}, ("--model", "script/nowhere.yaml"), "nowhere.yaml"),
        (
            {"goal": "long " * 999, "memory": {"persistent": {"max_tokens": 500}}},
            (),
            "1,248 tokens",
        ),
    ],
)
def test_a_consumer_that_is_set_up_wrongly_blames_no_task(project, queue, change, flags, said):
    project.spec(SPEC | change, maker=WORK)
    queue.send({"name": "a"})

    outcome = consume(project, queue, *flags)

    assert outcome.code == 2 and said in outcome.stderr
    assert (queue.left(), queue.dead_letters()) == (1, [])


@on_redis
def test_a_consumer_outlives_its_workspace_and_its_broker(project, queue, redis):
    (folder := project.base / "folder").mkdir()
    project.spec(SPEC, maker=WORK)
    process, said = start(project, queue, "-C", folder, "--attempts", "1", "--pause", "0.2s")
    wait_for(lambda: "Taking tasks" in said())

    folder.rmdir()
    queue.send({"name": "a"})
    wait_for(lambda: said().count("this consumer cannot run it") > 1)
    redis.stop()
    try:
        wait_for(lambda: "Trying again" in said())
    finally:
        redis.start()
    folder.mkdir()
    wait_for(lambda: "acknowledged" in said())
    queue.client.delete(queue.name)
    queue.send({"name": "b"})

    wait_for(lambda: delivered(project) == ["a", "b"])
    assert process.poll() is None and queue.dead_letters() == []
    assert brokers.PASSWORD not in said()


# Claims and signals


def test_a_claim_outlasts_a_long_run_and_a_signal_lets_the_run_finish(project, queue):
    begun = stalling(project)
    queue.send({"name": "a"})
    rival, (process, said) = opened(queue, 2), start(project, queue, "--claim", "2s")
    begun()

    process.terminate()
    until = time.monotonic() + 3
    while time.monotonic() < until:
        assert rival.receive() is None
    queue.send({"name": "b"})
    let_go(project)

    assert project.finish(process).code == 0, said()
    assert (delivered(project), queue.left()) == (["a"], 1)


def test_a_claim_that_has_moved_is_neither_renewed_nor_given_back(queue):
    queue.send({"name": "a"})
    late = opened(queue, 1).receive()
    rival = opened(queue, 1)
    taken = wait_for(rival.receive)

    assert not late.renew()
    assert taken.id == late.id and not rival.is_empty()
    taken.acknowledge()
    late.give_back(0)
    assert rival.is_empty()


@on_redis
def test_a_second_signal_interrupts_the_runs_and_the_next_consumer_resumes_them(project, queue):
    begun = stalling(project, 2)
    queue.send({"name": "a"})
    queue.send({"name": "b"})
    process, said = start(project, queue, "-j", "2")
    begun()

    process.terminate()
    wait_for(lambda: "Signal again" in said())
    process.send_signal(signal.SIGINT)

    assert (project.finish(process).code, queue.left()) == (130, 2)
    let_go(project)
    resumed = consume(project, queue)
    assert [each["result"]["usage"]["calls"] for each in resumed.json] == [2, 2]
    assert delivered(project) == ["a", "b"]


@on_redis
def test_a_task_whose_run_is_live_is_left_alone(project, queue, postgres):
    begun = stalling(project)
    for _ in range(2):
        queue.send({"name": "a", "@id": "same"})
    process, said = start(project, queue, "-j", "2", "--claim", "2s", "--until-empty")
    begun()

    wait_for(lambda: said().count("left alone") > 1)
    assert queue.left() == 2
    let_go(project)

    assert project.finish(process).code == 0
    assert (delivered(project), len(begun()), queue.left()) == (["a"], 1, 0)


@on_sqs_when_thorough
def test_a_consumer_that_thaws_after_its_run_has_moved_neither_writes_nor_delivers(
    project, queue, postgres
):
    begun = stalling(project)
    queue.send({"name": "a"})
    frozen, said = start(project, queue, "--claim", "2s")
    begun()
    frozen.send_signal(signal.SIGSTOP)
    let_go(project)
    os.environ["LOOPRUN_HOME"] = str(project.base / "second")

    [moved] = consume(project, queue, "--claim", "2s").json
    events = project.events()
    frozen.send_signal(signal.SIGCONT)
    wait_for(lambda: "cannot be used" in said())

    assert moved["result"]["status"] == "passed"
    assert (project.events(), delivered(project), queue.left()) == (events, ["a"], 0)
    queue.send({"name": "b"})
    wait_for(lambda: delivered(project) == ["a", "b"])


@on_redis
def test_a_consumer_clears_what_a_killed_one_left(project, queue, postgres):
    import psutil

    never = f"mkdir {project.base}/first && echo $$ > {project.base}/pid && exec sleep 600"
    project.spec(SPEC | {"checks": [{"shell": f"{never}; test -f greeting"}]}, maker=WORK)
    queue.send({"name": "a"})
    killed, _ = start(project, queue)
    pid = project.base / "pid"
    orphan = psutil.Process(int(wait_for(lambda: pid.exists() and pid.read_text())))
    killed.kill()
    killed.wait()
    os.environ["LOOPRUN_HOME"] = str(project.base / "second")
    consume(project, queue, "--claim", "1s")
    assert orphan.status() == psutil.STATUS_SLEEPING and list(project.home.glob("runs/*"))

    os.environ["LOOPRUN_HOME"] = str(project.home)
    consume(project, queue)

    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE
    assert not list(project.home.glob("runs/*"))


def test_every_run_ends_once_while_consumers_are_killed(tmp_path, queue, postgres_server):
    fleet = brokers.as_a_fleet(queue, claim="3s")

    figures = chaos.endure(tmp_path, postgres_server, **fleet, tasks=10, kills=3)

    assert (figures.passed, figures.out_of_budget, queue.dead_letters()) == (9, 1, [])


# URLs


@pytest.mark.parametrize(
    "url",
    [
        "amqp://me:hunter22@127.0.0.1/tasks",
        "redis://me:hunter22@127.0.0.1/0",
        "redis://me:hunter/22@127.0.0.1/0?stream=a",
        "redis://me:hunter22@127.0.0.1/tasks?stream=a",
        "redis://me:hunter22@127.0.0.1/0?stream=a&gruop=b",
        "redis://me:hunter22@[127.0.0.1/0?stream=a",
        "http://me:hunter22@127.0.0.1/123456789012/tasks",
    ],
)
def test_a_wrong_url_is_refused_and_not_repeated(project, url):
    project.spec(SPEC, maker=WORK)

    outcome = project.cli("consume", "spec.yaml", "--from", url, "--json")

    assert outcome.code == 2 and "--from" in outcome.stderr
    assert "hunter" not in outcome.stderr + outcome.stdout


@pytest.mark.parametrize(("scheme", "extra"), [("redis", "redis"), ("http", "sqs")])
def test_a_missing_extra_is_named(project, monkeypatch, scheme, extra):
    project.spec(SPEC, maker=WORK)
    for module in ("redis", "boto3"):
        monkeypatch.setitem(sys.modules, module, None)

    outcome = project.cli("consume", "spec.yaml", "--from", f"{scheme}://")

    assert outcome.code == 2 and f'pip install ".[{extra}]"' in outcome.stderr


@on_redis
def test_a_wrong_password_or_kind_of_key_is_refused(project, queue):
    project.spec(SPEC, maker=WORK)
    queue.client.rpush(queue.name, "a")
    listed = consume(project, queue)
    queue.url = queue.url.replace(brokers.PASSWORD, "hunter22")
    locked = consume(project, queue)

    assert listed.code == 2 and "holds a list" in listed.stderr
    assert locked.code == 2 and "password" in locked.stderr and "hunter" not in locked.stderr


@on_redis
def test_the_url_reaches_no_command_and_no_event(project, queue):
    os.environ["LOOPRUN_QUEUE_URL"] = queue.url
    project.write({"leak": queue.url})
    project.spec(SPEC, maker=[call("shell", command="env; cat leak"), *WORK])
    queue.send({"name": "a"})

    assert project.cli("consume", "spec.yaml", "--until-empty").code == 0

    assert "LOOPRUN_QUEUE_URL" not in project.tool_results()[0]
    assert brokers.PASSWORD not in str(project.events())


@on_sqs
def test_an_sqs_queue_must_exist_and_have_a_place_for_dead_letters(project, queue):
    project.spec(SPEC, maker=WORK)
    name, queue.url = queue.url.rpartition("/")[2], queue.dead_url

    bare = consume(project, queue)
    assert bare.code == 2 and "redrive policy" in bare.stderr
    unknown = consume(project, queue, "--dead-letters", "nowhere")
    assert unknown.code == 2 and "nowhere cannot be used" in unknown.stderr
    queue.send_text("no JSON")
    assert consume(project, queue, "--dead-letters", name).code == 0
    queue.url = queue.url.replace(queue.dead_name, name)
    assert queue.left() == 1
