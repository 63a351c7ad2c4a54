"""`rollback` and `skip` undo the maker's work, and nobody else's."""

import os

from support.project import call, shell, write

GIVE_UP = call("give_up", reason="Stuck.")
RETRY = {"when": "stuck", "then": "retry", "rollback": True}
SPEC = {"goal": "Finish", "checks": [{"shell": "test -e done"}], "handoff": [RETRY]}
FINISH = [write("done", ""), "Done."]


def making(name, **more):
    return {"goal": f"Make {name}", "checks": [{"shell": f"test -e {name}"}], **more}


def test_a_rewritten_gitignore_is_rolled_back_and_the_users_files_are_as_they_were(project):
    files = {".gitignore": b".env\n", ".env": b"A=1", "dos.txt": b"a\r\nb\r\n", "run": b"x"}
    project.write(files)
    os.chmod("run", 0o750)
    mess = "echo 'dos.txt\nnew' > .gitignore; echo a > dos.txt; chmod 644 run; mkdir -p new/deep"

    outcome = project.run(
        SPEC, maker=[shell(mess), "So far.", write("new/a", ""), GIVE_UP, *FINISH]
    )

    assert (outcome["status"], outcome["changed"]) == ("passed", ["done"])
    assert {name: (project.root / name).read_bytes() for name in files} == files
    assert os.stat("run").st_mode & 0o777 == 0o750
    assert not project.exists("new")


def test_ignored_files_in_a_folder_that_the_maker_made_stay(project):
    project.write({".gitignore": "*.log\n"})

    project.run(SPEC, maker=[shell("mkdir new; touch new/a new/a.log"), GIVE_UP, *FINISH])

    assert os.listdir("new") == ["a.log"]


def test_whatever_stands_in_a_files_way_is_saved_and_removed(project):
    project.write({".gitignore": "*.log\n", "a": "mine", "d/b": "mine", "../outside/b": "theirs"})
    mess = "rm -r a d; mkdir a; echo kept > a/x.log; mkfifo a/pipe; ln -s ../outside d"

    outcome = project.run(SPEC, maker=[shell(mess), GIVE_UP, *FINISH])

    assert outcome["changed"] == ["done"]
    assert [project.read(name) for name in ("a", "d/b", "../outside/b")] == ["mine"] * 2 + [
        "theirs"
    ]
    project.cli("restore", "last", "--saved", 1)
    assert project.read("a/x.log") == "kept\n"


def test_a_rollback_goes_back_to_what_the_user_left_during_a_pause(project):
    project.write({"shared": "start", "later": "start"})
    spec = {**SPEC, "handoff": [RETRY, {"when": "after_step", "if": "step == 1"}]}
    first, second = shell("echo maker | tee shared own"), shell("echo maker | tee later; rm added")
    project.run(spec, maker=[first, "So far.", second, GIVE_UP, *FINISH])
    theirs = dict.fromkeys(["shared", "later", "added"], "user")
    project.write(theirs)

    assert project.cli("approve", "last").code == 0

    assert {name: project.read(name) for name in theirs} == theirs
    assert not project.exists("own")


def test_a_rollback_spares_earlier_subgoals(project):
    spec = {"goal": "Both", "subgoals": {"a": making("a"), "b": making("done")}, "handoff": [RETRY]}

    project.run(spec, maker=[write("a", "good"), "Done.", write("a", "bad"), GIVE_UP, *FINISH])

    assert project.read("a") == "good"


def test_skip_drops_a_subgoal_with_all_that_need_it_and_the_run_cannot_pass(project):
    spec = {
        "goal": "All",
        "subgoals": {
            "a": making("a"),
            "b": making("b", needs=["a"]),
            "c": making("c", needs=["b"]),
            "free": making("done"),
        },
        "handoff": [{"when": "stuck", "then": "skip"}],
        "commit": [{"shell": "touch delivered"}],
    }

    outcome = project.run(spec, maker=[write("half", ""), GIVE_UP, *FINISH])

    assert outcome.ending == (5, "stopped", "skipped")
    assert outcome["subgoals"] == {**dict.fromkeys("abc", "skipped"), "free": "passed"}
    assert sorted(os.listdir()) == ["done", "spec.yaml"]


def test_skipping_a_subgoal_that_broke_an_earlier_one_leaves_that_one_passed(project):
    subgoals = {"a": making("a"), "b": making("b")}
    spec = {"goal": "Both", "subgoals": subgoals, "handoff": [{"when": "gave_up", "then": "skip"}]}

    outcome = project.run(spec, maker=[write("a", ""), "Done.", shell("rm a"), GIVE_UP])

    assert outcome["subgoals"] == {"a": "passed", "b": "skipped"}
    assert project.exists("a")
