"""`git` commits the run's own changes, and leaves the user's as they are."""

import os

import pytest

from support.project import shell, write
from support.standins import git, hook, remote, repository

PASSED, REFUSED = (0, "passed", "checks"), (1, "error", "commit")
LINES = "one\ntwo\nthree\nfour\nfive\nsix\nold\n"
FIX = [shell("sed -i s/old/new/ a.txt"), "Done."]
ASK = [{"when": "before_commit"}]
both_ways = pytest.mark.parametrize("isolate", [False, True], ids=["in place", "isolated"])


def spec(isolate=False, handoff=(), **settings):
    return {
        "goal": "Renew it\n\nAt length.",
        "checks": [{"shell": "grep new a.txt"}],
        "workspace": {"isolate": isolate},
        "handoff": list(handoff),
        "commit": [{"git": {"branch": "fix", **settings}}],
    }


def log(branch="fix", *flags):
    return git(*flags, "log", "--format=%s", branch).splitlines()


def changed(branch="fix"):
    return git("diff", "--name-only", "--no-renames", "-z", f"{branch}~", branch).split("\0")[:-1]


@pytest.fixture(autouse=True)
def _repository(project):
    repository(project, {"a.txt": LINES, "b.txt": "b\n", "c.txt": "c\n", "lib/d.txt": "d\n"})


def test_by_default_the_branch_is_named_after_the_run_and_the_message_after_the_goal(project):
    outcome = project.run({**spec(), "commit": [{"git": {}}]}, "--id", "r1", maker=FIX)

    assert log("looprun/r1") == ["Renew it", "Start"]
    assert outcome["commits"][0]["commit"] == git("rev-parse", "looprun/r1")
    assert len(git("worktree", "list").splitlines()) == 1


@both_ways
@pytest.mark.parametrize("branch", ["fix", "main"])
def test_staged_unstaged_and_untracked_edits_stay_the_users(project, isolate, branch):
    project.write({"a.txt": LINES.replace("one", "mine"), "b.txt": "staged\n"})
    git("add", "b.txt")
    project.write({"b.txt": "staged, then more\n", "c.txt": "unstaged\n", "e.txt": "untracked\n"})
    before = git("status", "--porcelain", "--branch")

    outcome = project.run(spec(isolate, branch=branch), maker=FIX)

    assert outcome.ending == PASSED
    assert (changed(branch), log(branch)) == (["a.txt"], ["Renew it", "Start"])
    assert git("show", f"{branch}:a.txt") == LINES.replace("old", "new").strip()
    assert git("status", "--porcelain", "--branch") == before
    assert (git("show", ":b.txt"), project.read("b.txt")) == ("staged", "staged, then more\n")
    assert project.read("a.txt").startswith("mine")
    assert ("new" in project.read("a.txt")) == (branch == "main" or not isolate)
    assert len(log("main")) == (2 if branch == "main" else 1)


def test_a_change_on_top_of_the_users_own_edit_is_refused_and_kept(project):
    project.write({"a.txt": LINES.replace("old", "old, and mine")})

    outcome = project.run(spec(), maker=FIX)

    assert outcome.ending == REFUSED
    assert "a.txt cannot be told apart" in outcome["message"]
    assert git("branch", "--list", "fix") == ""
    assert "new, and mine" in project.read("a.txt")


def test_a_commit_to_the_checked_out_branch_does_not_replace_what_is_staged(project):
    project.write({"a.txt": LINES.replace("one", "mine")})
    git("add", "a.txt")

    assert project.run(spec(branch="main"), maker=FIX).ending == REFUSED
    assert git("show", ":a.txt").startswith("mine")

    git("reset", "--quiet")
    assert project.cli("resume", "last", "--json").ending == PASSED


def test_every_kind_of_change_reaches_the_branch(project):
    work = (
        "echo new > a.txt; rm b.txt; mkdir b.txt; echo > b.txt/in; chmod +x c.txt; rm -r lib;"
        "echo > lib; ln -s a.txt link; echo > ':(top)*'; echo > ./--all; echo > 'two\nlines'"
    )

    assert project.run(spec(branch="main"), maker=[shell(work), "Done."]).ending == PASSED
    assert git("status", "--porcelain") == ""
    assert len(changed("main")) == 10


def test_a_name_that_is_not_text_is_committed(project):
    outcome = project.run(spec(), maker=[shell(r"""echo > "$(printf 'caf\351')" """), *FIX])

    assert outcome.ending == PASSED
    assert changed() == ["a.txt", os.fsdecode(b"caf\xe9")]


@both_ways
def test_a_workspace_may_be_a_folder_of_the_repository(project, isolate):
    outcome = project.run(spec(isolate), "-C", "lib", maker=[write("a.txt", "new"), "Done."])

    assert outcome.ending == PASSED
    assert changed() == ["lib/a.txt"]


def test_a_repository_that_the_maker_made_is_not_committed_to(project):
    maker = [shell("git init -q; echo new > a.txt"), "Done."]

    outcome = project.run(spec(), "-C", "lib", maker=maker)

    assert outcome.ending == REFUSED
    assert "in another repository" in outcome["message"]


def test_with_no_change_there_is_no_branch(project):
    project.write({"a.txt": "new"})

    outcome = project.run({**spec(), "if_passing": "skip"}, maker=["Unused."])

    assert (outcome.ending, outcome["commits"]) == (PASSED, [])
    assert git("branch", "--list", "fix") == ""


@both_ways
def test_later_commits_go_on_top_and_the_last_pushes_them_all(project, isolate):
    origin = remote(project)
    subgoals = {
        name: {
            "goal": f"Write {name}",
            "checks": [{"shell": f"test -f {name}"}],
            "commit": [{"git": {"branch": "fix"}}],
        }
        for name in ("x", "y")
    }
    whole = {**spec(isolate, push=True), "subgoals": subgoals}
    del whole["checks"]
    maker = [write("x", "1"), "Done.", [write("y", "1"), write("x", "2")], "Done."]

    assert project.run(whole, maker=maker).ending == PASSED
    assert log("fix", origin) == ["Write y", "Write x", "Start"]
    assert (git("show", "fix~:x"), git("show", "fix:x")) == ("1", "2")


def test_work_done_after_a_failed_push_is_delivered_too(project):
    origin, refusing = remote(project), hook(project, "pre-push", "exit 1")
    whole = {**spec(push=True), "checks": [{"shell": "grep new a.txt && cmp b.txt c.txt"}]}
    maker = [write("c.txt", "b\n"), *FIX, write("c.txt", "later\n"), "Done."]
    assert project.run(whole, maker=maker).ending == REFUSED

    refusing.unlink()
    project.write({"b.txt": "later\n"})

    assert project.cli("resume", "last", "--json").ending == PASSED
    assert git(origin, "show", "fix:c.txt") == "later"
    assert len(log()) == 3


def test_a_branch_that_moved_is_left_alone_and_another_can_be_named(project):
    git("branch", "fix")
    project.run(spec(handoff=ASK), maker=FIX)
    git("branch", "--force", "fix", git("commit-tree", "-p", "fix", "-m", "Theirs", "fix^{tree}"))

    assert project.cli("approve", "last", "--json").ending == REFUSED
    assert project.cli("resume", "last", "--set", "commit.0.git.branch=other").code == 0
    assert (log(), log("other")) == (["Theirs", "Start"], ["Renew it", "Start"])


def test_a_branch_checked_out_in_another_worktree_is_left_alone(project):
    git("worktree", "add", "-b", "fix", project.base / "elsewhere")

    assert "another worktree" in project.run(spec(), maker=FIX)["message"]
    assert log() == ["Start"]


def test_a_git_commit_can_be_added_to_a_run_that_has_begun(project):
    project.run({**spec(), "commit": [{"shell": "false"}]}, maker=FIX)

    outcome = project.cli("resume", "last", "--json", "--set", "commit=[{git: {branch: fix}}]")

    assert (outcome.ending, changed()) == (PASSED, ["a.txt"])


def test_hooks_run_and_a_refusal_can_be_resumed(project):
    refusing = hook(project, "pre-commit", "git diff --cached --name-only; exit 1")
    hook(project, "commit-msg", 'echo "Hooked" > "$1"')

    outcome = project.run(spec(), maker=FIX)
    assert outcome.ending == REFUSED
    assert "a.txt" in outcome["message"]

    refusing.unlink()
    assert project.cli("resume", "last", "--json").ending == PASSED
    assert log() == ["Hooked", "Start"]


def test_a_hook_cannot_swap_what_was_verified(project):
    hook(project, "pre-commit", "echo other > a.txt; git add a.txt")

    assert "hook changed the verified files" in project.run(spec(), maker=FIX)["message"]
    assert git("branch", "--list", "fix") == ""


def test_a_hostile_message_is_only_text(project):
    text = "--amend $(touch made) `touch made` '\" {{ 1 + 1 }}\n\n# Not a comment"
    whole = {**spec(message="{{ inputs.text }}"), "inputs": {"text": {"default": text}}}

    assert project.run(whole, maker=FIX).ending == PASSED
    assert git("log", "-1", "--format=%B", "fix") == text
    assert not list(project.base.rglob("made"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"branch": "two words"}, "cannot name a git branch"),
        ({"branch": "--force"}, "cannot name a git branch"),
        ({"push": True}, "no remote `origin`"),
    ],
)
def test_a_commit_that_cannot_be_made_is_found_before_any_model_call(project, settings, cause):
    outcome = project.run(spec(**settings), maker=FIX)

    assert (outcome.ending, outcome["usage"]["calls"]) == (REFUSED, 0)
    assert cause in outcome["message"]


@both_ways
def test_with_no_commit_the_index_and_head_are_not_touched(project, isolate):
    project.write({"b.txt": "staged\n"})
    git("add", "b.txt")
    project.write({"c.txt": "unstaged\n", "e.txt": "untracked\n"})
    views = [("rev-parse", "HEAD"), ("branch",), ("diff", "--cached"), ("diff", "c.txt")]
    before = [git(*view) for view in views]
    uncommitted = {key: value for key, value in spec(isolate).items() if key != "commit"}

    assert project.run(uncommitted, maker=FIX).ending == PASSED

    assert [git(*view) for view in views] == before
    assert (project.read("e.txt"), "new" in project.read("a.txt")) == ("untracked\n", True)
