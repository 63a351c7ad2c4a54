"""Three workers on one PostgreSQL journal, killed at seeded moments while they share out tasks.

Each task's run appends to a log with every command, and delivers to a git branch of its own. So
the log and the repository tell what happened, whatever looprun's own records say. Every tenth task
cannot pass, and has to be stopped by its budget.
"""

import json
import os
import random
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from support.project import shell, wait_for
from support.servers import sql
from support.standins import git

WORKERS = 3
# Every reply costs a dollar, and every second one runs the command that logs `work`.
BUDGET_USD = 14
_REPLY_TOKENS = 100
_STEPS_TO_PASS = 2


@dataclass
class Figures:
    tasks: int
    passed: int
    out_of_budget: int
    kills: int
    kills_on_live_runs: int
    moved: int  # Runs that worked in more than one state folder.
    most_usd: float
    seconds: float


class Line(NamedTuple):
    what: str
    task: int
    pid: int
    home: str


def is_hopeless(task):
    return task % 10 == 3


def endure(base, postgres, *, enqueue, worker, tasks, kills, seed=0, is_drained=lambda: True):
    """Asserts that all went well, and returns `Figures`. Sets LOOPRUN_DATABASE_URL.

    `base` is an empty folder. `enqueue(spec, inputs)` is given the spec's path and a list with a
    mapping for each task, and `worker(spec)` gives the command of a worker, which must exit 0 on
    SIGTERM. The workers are kept until `is_drained()`.
    """
    url = os.environ["LOOPRUN_DATABASE_URL"] = postgres.new_database()
    spec, log = _lay_out(base)
    enqueue(spec, [{"task": task, "hopeless": is_hopeless(task)} for task in range(tasks)])
    began = time.monotonic()
    workers = Workers(base, worker(spec))
    try:
        cuts = _wreak_havoc(workers, postgres, log, tasks, kills, random.Random(seed))
        workers.wait_for(lambda: _ended(url) >= tasks and is_drained(), 90 + tasks)
        seconds = time.monotonic() - began
        workers.stop()
    finally:
        workers.close()

    lines, results = _read(log), [json.loads(row) for (row,) in sql(url, "SELECT result FROM runs")]
    _assert_each_ended(results, tasks)
    _assert_each_delivered_once(spec.parent, tasks)
    _assert_within_budget(results, lines)
    # A run was live if another process had to go on with it.
    landed = sum(any(line.task in held for line in lines[at:]) for at, held in cuts)
    assert landed >= max(1, kills // 4), f"only {landed} of {kills} kills landed on a live run"
    assert "Traceback" not in workers.output() and "made-up-password" not in workers.output()
    homes = Counter(task for task, _ in {(line.task, line.home) for line in lines})
    statuses = Counter(result["status"] for result in results)
    return Figures(
        tasks=len(results),
        passed=statuses["passed"],
        out_of_budget=statuses["budget"],
        kills=len(cuts),
        kills_on_live_runs=landed,
        moved=sum(count > 1 for count in homes.values()),
        most_usd=max(result["usage"]["usd"] for result in results),
        seconds=round(seconds, 1),
    )


class Workers:
    def __init__(self, base, command):
        self._base, self._command = base, list(map(str, command))
        self.processes = [self._start(number) for number in range(WORKERS)]

    def kill_and_restart(self, pid, meanwhile):
        [number] = [at for at, process in enumerate(self.processes) if process.pid == pid]
        self.processes[number].kill()
        self.processes[number].wait()
        meanwhile()
        self.processes[number] = self._start(number)

    def wait_for(self, condition, seconds=90):
        def look():
            assert all(process.poll() is None for process in self.processes), "a worker exited"
            time.sleep(0.03)
            return condition()

        try:
            return wait_for(look, seconds)
        except AssertionError as error:
            error.add_note(self.output())
            raise

    def stop(self):
        for process in self.processes:
            process.terminate()
        assert [process.wait(90) for process in self.processes] == [0] * WORKERS, self.output()

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def output(self):
        return "\n".join(path.read_text() for path in sorted(self._base.glob("worker-*.log")))

    def _start(self, number):
        environment = os.environ | {"LOOPRUN_HOME": str(self._base / f"state-{number}")}
        with (self._base / f"worker-{number}.log").open("a") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return subprocess.Popen(self._command, env=environment, cwd=self._base, **streams)


def _lay_out(base):
    root, log, script = base / "repository", base / "log", base / "replies.yaml"
    root.mkdir()
    log.touch()

    def noting(what):
        return f'echo {what} $INPUT_TASK $PPID "$LOOPRUN_HOME" >> "{log}"'

    work = shell(f"{noting('work')}; sleep 0.1; echo $INPUT_TASK $$ | tee -a done.txt")
    usage = {"usage": {"output": _REPLY_TOKENS}}
    replies = [{"calls": [work], **usage}, {"text": "Done.", **usage}] * 2 * BUDGET_USD
    script.write_text(json.dumps({"maker": replies}))
    enough = f"test $(cat done.txt | wc -l) -ge {_STEPS_TO_PASS}"
    spec = {
        "inputs": {"task": {"type": "integer"}, "hopeless": {"type": "boolean"}},
        "goal": "Work on task {{ inputs.task }}.",
        "model": {
            "name": f"script/{script}",
            "max_output_tokens": _REPLY_TOKENS,
            "price": {"input": 0, "output": 1e6 / _REPLY_TOKENS},
        },
        "checks": [{"shell": f"{noting('check')}; test $INPUT_HOPELESS = false && {enough}"}],
        "budget": {"usd": BUDGET_USD, "steps": 100},
        "brakes": {"no_progress": 100},
        "workspace": {"path": str(root), "isolate": True},
        "commit": [{"git": {"branch": "task/{{ inputs.task }}", "message": "{{ run.id }}"}}],
    }
    (root / "spec.yaml").write_text(json.dumps(spec, indent=1))
    git("-C", root, "init", "--quiet", "--template=", "--initial-branch=main")
    git("-C", root, "config", "user.name", "looprun tests")
    git("-C", root, "config", "user.email", "tests@example.com")
    git("-C", root, "add", "--all")
    git("-C", root, "commit", "--quiet", "--message=Start")
    return root / "spec.yaml", log


def _wreak_havoc(workers, postgres, log, tasks, kills, chance):
    """For each kill, the log's length then, and the tasks that the victim had last worked on."""
    # Moments are lengths of the log, which keeps them within the work on a machine of any speed.
    # A run that passes writes five lines at least.
    moments = sorted(chance.randrange(1, 4 * tasks) for _ in range(kills + 1))
    cuts, since = [], 0
    for number, moment in enumerate(moments):
        workers.wait_for(lambda moment=moment: len(_read(log)) >= moment)
        time.sleep(chance.uniform(0, 0.15))
        if number == kills // 2:
            postgres.stop()
            since = len(_read(log))  # What this cut short is no kill's doing.
            postgres.start()
            continue
        living = [process.pid for process in workers.processes]
        busy = [line.pid for line in _read(log) if line.pid in living]
        victim = busy[-1] if busy else chance.choice(living)

        def note(victim=victim, since=since):
            lines = _read(log)
            last = {line.task: line.pid for line in lines[since:]}
            cuts.append((len(lines), {task for task, pid in last.items() if pid == victim}))

        workers.kill_and_restart(victim, note)
    return cuts


def _read(log):
    rows = (line.split(maxsplit=3) for line in log.read_text().split("\n")[:-1])
    return [Line(what, int(task), int(pid), home) for what, task, pid, home in rows]


def _ended(url):
    if not sql(url, "SELECT 1 FROM pg_tables WHERE tablename = 'runs'"):
        return 0
    return sql(url, "SELECT count(*) FROM runs WHERE status IN ('passed', 'budget')")[0][0]


def _assert_each_ended(results, tasks):
    endings = sorted((result["inputs"]["task"], result["status"]) for result in results)
    expected = [(task, "budget" if is_hopeless(task) else "passed") for task in range(tasks)]
    assert endings == expected, set(endings) ^ set(expected)


def _assert_each_delivered_once(root, tasks):
    branches = git("-C", root, "branch", "--list", "task/*", "--format=%(refname:short)").split()
    assert set(branches) == {f"task/{task}" for task in range(tasks) if not is_hopeless(task)}
    for branch in branches:
        updates = (root / ".git/logs/refs/heads" / branch).read_text().splitlines()
        assert len(updates) == 1, f"{branch} was written {len(updates)} times"
        assert git("-C", root, "rev-list", "--count", f"main..{branch}") == "1"
        work = git("-C", root, "show", f"{branch}:done.txt").splitlines()
        assert len(work) >= _STEPS_TO_PASS
        assert {f"task/{line.split()[0]}" for line in work} == {branch}


def _assert_within_budget(results, lines):
    commands = Counter(line.task for line in lines if line.what == "work")
    for result in results:
        # A reply lies between any two commands, and all of them were paid for.
        seen_to_cost = 2 * commands[result["inputs"]["task"]] - 1
        assert seen_to_cost <= BUDGET_USD and result["usage"]["usd"] <= BUDGET_USD, result
        # The last reply may be cut short to fit.
        assert result["usage"]["usd"] > seen_to_cost - 1, f"spend was forgotten: {result}"
