"""`looprun batch`: its rows, its exit codes, and running it again."""

import json
import os
import pty
import signal
import subprocess
import time

import pytest

from runner.fleet.batch.conductor import ERRORS_IN_A_ROW
from runner.journal.store import Journal
from runner.models import registry
from runner.models.scripted import ScriptedModel
from support.project import shell, wait_for, write

SPEC = {
    "inputs": {"name": {"type": "string"}},
    "goal": "Greet {{ inputs.name }}",
    "output": "out/{{ inputs.name }}.txt",
    "checks": [{"match": "Hello"}],
}
BATCH = ("batch", "spec.yaml", "--inputs", "rows.jsonl", "--json")


def rows(project, *names):
    project.write({"rows.jsonl": "".join(json.dumps({"name": name}) + "\n" for name in names)})


def batch(project, names, *flags):
    rows(project, *names)
    return project.cli(*BATCH, *flags)


def column(outcome, key):
    return [result[key] for result in outcome.json]


def with_check(command, **more):
    return {**SPEC, "checks": [{"shell": command}], **more}


def test_each_row_is_a_run_and_the_results_keep_the_rows_order(project):
    project.spec(SPEC, maker=["Hello"])
    done = batch(project, "cadb", "-j", 3)
    assert done.code == 0
    assert column(done, "inputs") == [{"name": name} for name in "cadb"]
    assert column(done, "changed") == [[f"out/{name}.txt"] for name in "cadb"]
    assert [project.read(f"out/{name}.txt").strip() for name in "abcd"] == ["Hello"] * 4
    assert done.json[1] == project.cli("show", done.json[1]["run"], "--json").json
    assert "[4/4] line" in done.stderr
    assert "4 of 4 rows passed" in done.stderr
    assert not list((project.home / "runs").iterdir())


def test_what_passed_is_kept_when_rows_are_added_or_reordered(project):
    project.spec({**SPEC, "output": "out/{{ run.id }}.txt"}, maker=["Hello"])
    first = batch(project, "aab")
    again = batch(project, "bcaa")
    assert len(set(column(first, "run"))) == 3
    assert [again.json[at] for at in (2, 3, 0)] == first.json
    assert "4 rows, 1 to run" in again.stderr
    afresh = batch(project, "bcaa", "--id", "second")
    assert all(run.startswith("second-") for run in column(afresh, "run"))
    assert len(list((project.root / "out").iterdir())) == 8


def test_it_works_on_postgresql(project, postgres):
    project.spec(SPEC, maker=["Hello"])
    assert batch(project, "abc").code == 0
    assert "none to run" in batch(project, "abc").stderr


def test_the_exit_code_is_the_lowest_among_the_rows(project):
    rules = [
        {"when": "before_subgoal", "if": "inputs.name == 'waits'"},
        {"when": "before_subgoal", "if": "inputs.name == 'stops'", "then": "stop"},
    ]
    spec = with_check('test "$INPUT_NAME" != fails', handoff=rules, budget={"steps": 1})
    project.spec(spec, maker=["Hello"])
    assert batch(project, ["a", "stops"]).code == 5
    assert batch(project, ["a", "stops", "fails"]).code == 4
    names = ["a", "stops", "fails", "waits"]
    done = batch(project, names)
    assert (done.code, column(done, "status")) == (3, ["passed", "stopped", "budget", "waiting"])
    assert column(batch(project, names), "handoff") == column(done, "handoff")
    assert project.cli("approve", done.json[3]["run"]).code == 0
    assert column(batch(project, names), "status")[3] == "passed"
    kept = {folder.name for folder in (project.home / "runs").iterdir()}
    assert kept == set(column(done, "run")[1:3])


def test_a_raised_budget_reaches_resumed_rows(project):
    project.spec(SPEC, maker=["Hi", "Hello"])
    assert batch(project, "ab", "--set", "budget.steps=1").code == 4
    done = batch(project, "ab", "--set", "budget.steps=2")
    assert (done.code, column(done, "steps")) == (0, [2, 2])
    assert "another version" not in done.stderr


def test_a_resumed_row_keeps_its_spec_and_says_so_until_it_is_restarted(project):
    project.spec(with_check('test "$INPUT_NAME" = a', budget={"steps": 1}), maker=["Hello"])
    first = batch(project, "ab")
    project.spec(SPEC)
    again = batch(project, "ab")
    assert column(again, "status") == ["passed", "budget"]
    assert "1 unfinished row began under another version" in again.stderr
    assert "1 row passed under another version" in again.stderr
    restarted = batch(project, "ab", "--restart")
    assert restarted.code == 0
    assert column(restarted, "run") == [first.json[0]["run"], first.json[1]["run"] + ".2"]
    assert batch(project, "ab").json == restarted.json


def test_an_edit_of_the_specs_files_during_a_batch_changes_nothing(project):
    spoiled = " ".join(f"{project.root}/{name}" for name in ("spec.yaml", "s.json", "b.json"))
    spoil = f"echo '[' | tee {spoiled} {project.script_path} {project.root}/rows.jsonl"
    checks = [{"schema": "s.json"}, {"equals": "{{ inputs.name }}.json"}, {"shell": spoil}]
    project.write({"s.json": '{"type": "integer"}', "a.json": "1", "b.json": "1"})
    project.spec({**SPEC, "output": "out/{{ inputs.name }}.json", "checks": checks}, maker=["1"])
    assert column(batch(project, "ab", "-j", 1), "status") == ["passed", "passed"]


def test_the_same_output_for_every_row_is_refused_unless_there_is_a_commit(project):
    project.spec({**SPEC, "output": "hello.txt"}, maker=["Hello"])
    refused = batch(project, "ab")
    assert refused.code == 2
    assert "every row has the `output` hello.txt" in refused["error"]
    assert project.cli("runs", "--json").json == []
    commit = [{"copy": ["hello.txt"], "to": "out/{{ inputs.name }}"}]
    project.spec({**SPEC, "output": "hello.txt", "commit": commit})
    assert batch(project, "ab").code == 0
    assert project.exists("out/a/hello.txt")
    assert project.exists("out/b/hello.txt")


@pytest.mark.parametrize(
    ("commit", "before", "place"),
    [
        ([], {}, "same.txt"),
        ([], {"same.txt": "the user's"}, "same.txt"),
        ([{"copy": ["same.txt"], "to": "out"}], {}, "out/same.txt"),
    ],
)
def test_the_later_row_with_a_path_is_an_error(project, commit, before, place):
    project.write(before)
    spec = {
        "inputs": SPEC["inputs"],
        "goal": "Write",
        "checks": [{"shell": 'grep -qx "$INPUT_NAME" same.txt'}],
        **({"commit": commit} if commit else {}),
    }
    project.spec(spec, maker=[shell('echo "$INPUT_NAME" > same.txt'), "Done."])
    first = batch(project, "ab", "-j", 1)
    assert (first.code, column(first, "reason")) == (1, ["checks", "commit"])
    second = batch(project, "cba", "-j", 1)
    assert column(second, "reason") == ["commit", "commit", "checks"]
    assert "The row on line 3 has delivered" in second.json[0]["message"]
    assert project.cli("resume", second.json[0]["run"], "--json").ending == (1, "error", "commit")
    assert project.read(place) == "a\n"


def test_a_row_that_is_answered_later_delivers_only_where_no_other_row_has(project):
    commit = [{"copy": ["out"], "to": "sent"}]
    handoff = [{"when": "before_commit", "if": "inputs.name != 'a'"}]
    output = "out/{{ inputs.name | lower }}.txt"
    project.write({"sent/out/b.txt": "from before the batch"})
    project.spec({**SPEC, "output": output, "commit": commit, "handoff": handoff}, maker=["Hello"])
    assert batch(project, "a").code == 0
    project.script(maker=["Hello again"])
    _, clashing, free = column(batch(project, "aAb"), "run")
    assert project.cli("approve", clashing, "--json").ending == (1, "error", "commit")
    assert project.cli("approve", free).code == 0
    sent = [project.read(f"sent/out/{name}.txt").strip() for name in "ab"]
    assert sent == ["Hello", "Hello again"]


def test_a_row_keeps_its_latest_run_when_an_earlier_one_is_pruned(project):
    project.spec({**SPEC, "handoff": [{"when": "before_commit"}]}, maker=["Hello"])
    [first] = column(batch(project, "a"), "run")
    project.cli("reject", first)
    restarted = batch(project, "a", "--restart")
    assert project.cli("prune", "--older-than", "0.001s", "--json").json == [first]
    assert batch(project, "a").json == restarted.json


def test_a_row_that_another_process_is_running_is_not_restarted(project):
    project.spec({**SPEC, "budget": {"steps": 1}}, maker=["Hi"])
    [run] = column(batch(project, "a"), "run")
    with Journal() as journal, journal.own(run):
        assert column(batch(project, "a", "--restart"), "run") == [run]


def test_of_rows_that_deliver_at_once_one_keeps_the_path(project):
    spec = {"inputs": SPEC["inputs"], "goal": "Write", "checks": [{"match": "x", "file": "f"}]}
    project.spec(spec, maker=[write("f", "x"), "Done."])
    assert sorted(column(batch(project, "abcdef", "-j", 6), "reason")) == [
        "checks",
        *["commit"] * 5,
    ]


@pytest.mark.parametrize("commit", [[], [{"copy": ["out"], "to": "sent/{{ run.id }}"}]])
def test_a_row_sees_neither_the_others_outputs_nor_the_list(project, commit):
    project.write({"docs/guide.md": "mine"})
    check = f'find . -type f ! -name "$INPUT_NAME.txt" | sort > {project.base}/"$INPUT_NAME"'
    project.spec(with_check(check, **({"commit": commit} if commit else {})), maker=["Hello"])
    assert batch(project, "ab", "-j", 1).code == 0
    assert batch(project, "abc").code == 0
    for name in "abc":
        assert (project.base / name).read_text().split() == ["./docs/guide.md", "./spec.yaml"]


def test_rows_commit_to_branches_of_their_own(project):
    project.spec({**SPEC, "commit": [{"git": {"branch": "to-{{ inputs.name }}"}}]}, maker=["Hello"])
    subprocess.run("git init -q && git add . && git commit -qm Start", shell=True, check=True)
    done = batch(project, "ab")
    assert done.code == 0
    assert subprocess.check_output(["git", "show", "to-b:out/b.txt"]).strip() == b"Hello"
    assert all(column(done, "spec_commit"))
    project.spec({**SPEC, "commit": [{"git": {"branch": "all"}}]})
    assert "every row commits to the branch all" in batch(project, "cd")["error"]
    assert batch(project, "cd", "-j", 1).code == 0
    held = subprocess.check_output(["git", "ls-tree", "--name-only", "all:out"])
    assert held.split() == [b"c.txt", b"d.txt"]


def test_an_embedded_model_is_opened_once_and_answers_one_row_at_a_time(project, monkeypatch):
    opened, answering, seen = [], [], []

    class Engine(ScriptedModel):
        def complete(self, attempt):
            answering.append(attempt)
            time.sleep(0.05)
            seen.append(len(answering))
            answering.remove(attempt)
            return super().complete(attempt)

    def open_engine(spec):
        opened.append(spec.name)
        return Engine(spec, {"maker": ["Hello"]})

    monkeypatch.setattr(registry, "_open", open_engine)
    project.spec({**SPEC, "model": "embedded/owner/name"})
    assert batch(project, "abcd", "-j", 4).code == 0
    assert (opened, seen) == (["embedded/owner/name"], [1, 1, 1, 1])


def test_a_failed_setup_takes_in_what_the_user_has_mended(project):
    project.spec({**SPEC, "workspace": {"setup": "test -f needed"}}, maker=["Hello"])
    failed = batch(project, "ab")
    assert column(failed, "reason") == ["workspace"] * 2
    project.write({"needed": ""})
    assert project.cli("resume", failed.json[1]["run"]).code == 0
    assert batch(project, "ab").code == 0


def test_a_row_that_is_refused_does_not_take_the_batch_down(project):
    project.spec(SPEC, maker=["Hi"])
    assert batch(project, "a", "--set", "budget.steps=1").code == 4
    project.spec({**SPEC, "checks": [{"match": "Hi"}, {"match": "i"}]})
    done = batch(project, "ab", "--set", "checks.1.name=second", "-j", 1)
    assert (done.code, column(done, "status")) == (1, ["error", "passed"])
    assert "--set checks.1.name" in done.json[0]["message"]


def test_an_error_that_all_rows_share_stops_the_batch_and_starves_no_row(project):
    project.spec(SPEC, maker=[])
    names = [f"n{number}" for number in range(ERRORS_IN_A_ROW + 15)]
    done = batch(project, names, "-j", 1)
    assert (done.code, column(done, "status")) == (1, ["error"] * ERRORS_IN_A_ROW + ["queued"] * 15)
    closing = done.stderr.partition("\n\n")[2]
    assert "no more were begun" in closing
    assert len(closing.splitlines()) < 20
    assert "queued" not in column(batch(project, names, "-j", 1), "status")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_batch_that_is_stopped_goes_on(project, number):
    gate, waiting = project.base / "gate", project.base / "waiting"
    hold = f"touch {waiting}; until test -f {gate}; do sleep 0.05; done"
    check = f'test -f "out/$INPUT_NAME.txt" || exit 1; test "$INPUT_NAME" != b || {{ {hold}; }}'
    project.spec(with_check(check), maker=["Hello"])
    rows(project, *"abc")
    process = project.start(*BATCH, "-j", 1)
    wait_for(waiting.exists)
    assert "another process is running this batch" in project.cli(*BATCH)["error"]
    process.send_signal(number)
    stopped = project.finish(process)
    if number == signal.SIGTERM:
        assert stopped.code == 130
        assert column(stopped, "status") == ["passed", "interrupted", "queued"]
    gate.touch()
    done = project.cli(*BATCH)
    assert done.code == 0
    assert [usage["calls"] for usage in column(done, "usage")] == [1, 1, 1]


def test_a_terminal_gets_a_bar_and_no_prompt(project):
    project.spec({**SPEC, "handoff": [{"when": "before_commit"}]}, maker=["Hello"])
    rows(project, "a", "\x1b[31m[red]")
    ours, theirs = pty.openpty()
    os.environ["TERM"] = "xterm"
    process = project.start(*BATCH, stdin=theirs, stderr=theirs)
    assert project.finish(process).code == 3
    os.set_blocking(ours, False)
    shown = b""
    while b"looprun inbox" not in shown:
        shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"2/2" in shown
    assert b"[2/2]" not in shown
    assert b"\x1b[31m[red]" not in shown
