"""`copy`, `shell`, `pull_request` and the checkpoint before them."""

import pytest

from support.project import shell, write
from support.standins import (
    GH,
    PULL_REQUEST,
    StandIn,
    git,
    only_on_path,
    remote,
    repository,
    values,
)

PASSED, REFUSED = (0, "passed", "checks"), (1, "error", "commit")
WAITING = (3, "waiting", "before_commit")
WORK = [write("a.txt", "new"), "Done."]
ASK = [{"when": "before_commit"}]
COPY = {"copy": ["a.txt"], "to": "../out"}


def spec(*commit, **more):
    return {"goal": "Renew it", "checks": [{"shell": "grep new a.txt"}], "commit": commit, **more}


def in_two_parts(*commit):
    subgoals = {
        name: {"goal": f"Write {name}", "checks": [{"shell": f"test -f {name}"}], "commit": commit}
        for name in ("x", "y")
    }
    return {"goal": "Write both", "subgoals": subgoals}


@pytest.mark.parametrize("isolate", [False, True])
def test_copy_keeps_sub_folders_and_goes_to_the_original_workspace(project, isolate):
    commit = {"copy": ["a.txt", "site", "docs/*.md"], "to": "out/{{ run.id }}"}
    more = [write(name, "x") for name in ("site/css/b.css", "docs/c.md", "docs/d.txt")]

    outcome = project.run(
        spec(commit, workspace={"isolate": isolate}), "--id", "r1", maker=[more, *WORK]
    )

    out = project.root / "out/r1"
    copied = sorted(str(path.relative_to(out)) for path in out.rglob("*.*"))
    assert copied == outcome["commits"][0]["paths"] == ["a.txt", "docs/c.md", "site/css/b.css"]
    assert project.exists("a.txt") != isolate
    assert not [path for path in outcome["changed"] if path.startswith("out")]


@pytest.mark.parametrize("name", ["absent.txt", "absent/*.md"])
def test_copy_delivers_nothing_if_a_named_file_is_missing(project, name):
    outcome = project.run(spec({**COPY, "copy": ["a.txt", name]}), maker=WORK)

    assert outcome.ending == REFUSED
    assert name in outcome["message"]
    assert not project.exists("../out")


@pytest.mark.parametrize(
    ("mistake", "named"),
    [({"copy": ["../a.txt"]}, "../a.txt"), ({"to": "spec.yaml/out"}, "spec.yaml is not a folder")],
)
def test_a_copy_that_cannot_be_made_is_found_before_any_model_call(project, mistake, named):
    outcome = project.run(spec(COPY | mistake), maker=WORK)

    assert (outcome.ending, outcome["usage"]["calls"]) == (REFUSED, 0)
    assert named in outcome["message"]


def test_copy_replaces_an_older_file_but_not_one_that_changed_during_the_run(project):
    project.write({"../out/a.txt": "older"})
    assert project.run(spec(COPY), maker=WORK).ending == PASSED
    assert project.read("../out/a.txt") == "new"

    project.run(spec(COPY, handoff=ASK), maker=[write("a.txt", "newer"), "Done."])
    project.write({"../out/a.txt": "mine"})
    assert project.cli("approve", "last", "--json").ending == REFUSED
    assert project.read("../out/a.txt") == "mine"

    (project.base / "out/a.txt").unlink()
    assert project.cli("resume", "last", "--json").ending == PASSED
    assert project.read("../out/a.txt") == "newer"


@pytest.mark.parametrize("ignored", ["", "a.txt"])
def test_a_later_copy_replaces_the_runs_earlier_one(project, ignored):
    project.write({".gitignore": ignored})
    maker = [shell("touch x; echo 1 > a.txt"), "Done.", shell("touch y; echo 2 > a.txt"), "Done."]

    assert project.run(in_two_parts(COPY), maker=maker).ending == PASSED
    assert project.read("../out/a.txt") == "2\n"


def test_a_command_runs_in_the_verified_copy_and_is_told_of_the_original(project):
    commit = {"shell": 'cp a.txt "$LOOPRUN_ORIGINAL/sent.txt" && echo receipt'}

    outcome = project.run(spec(commit, workspace={"isolate": True}), maker=WORK)

    assert (project.read("sent.txt"), outcome["commits"][0]["output"]) == ("new", "receipt")


def test_after_a_command_fails_resume_repeats_only_that_one(project):
    commits = [{"shell": "echo once >> ../log"}, {"shell": "cat ../ready"}]
    outcome = project.run(spec(*commits), maker=WORK)
    assert outcome.ending == REFUSED
    assert "No such file" in outcome["message"]

    project.write({"../ready": ""})
    assert project.cli("resume", "last", "--json").ending == PASSED
    assert project.read("../log") == "once\n"


def test_an_argument_that_no_program_can_take_is_refused_at_the_start(project):
    whole = spec({"shell": ["echo", "{{ inputs.text }}"]}, inputs={"text": {"default": "a\0b"}})

    outcome = project.run(whole, maker=WORK)

    assert outcome.code == 2
    assert "NUL" in outcome.stdout


def test_nothing_is_delivered_when_the_checks_fail(project):
    outcome = project.run(spec(COPY, budget={"steps": 1}), maker=[write("a.txt", "no"), "Done."])

    assert outcome.code == 4
    assert not project.exists("../out")


def test_revised_work_is_shown_again_and_delivered_once_approved(project):
    maker = [*WORK, write("a.txt", "newer"), "Done."]
    assert project.run(spec(COPY, handoff=ASK), maker=maker).ending == WAITING

    assert project.cli("revise", "last", "Make it newer", "--json").ending == WAITING
    assert "Make it newer" in project.prompts()[1]
    assert not project.exists("../out")

    assert project.cli("approve", "last", "--json").ending == PASSED
    assert project.read("../out/a.txt") == "newer"


def test_rejected_work_is_kept_and_not_delivered(project):
    project.run(spec(COPY, handoff=ASK), maker=WORK)

    assert project.cli("reject", "last", "--json")["status"] == "stopped"
    assert (project.read("a.txt"), project.exists("../out")) == ("new", False)


def test_work_spoilt_while_it_waited_is_not_delivered_on_approval(project):
    project.run(spec(COPY, handoff=ASK, budget={"steps": 1}), maker=WORK)
    project.write({"a.txt": "spoilt"})

    assert project.cli("approve", "last").code == 4
    assert not project.exists("../out")


@pytest.fixture
def origin(project):
    repository(project)
    return remote(project)


def test_a_pull_request_is_pushed_and_reports_on_the_run(project, origin):
    gh = StandIn(project, "gh", GH)
    whole = spec({"pull_request": {"base": "main", "draft": True}})
    whole["checks"] += [{"shell": "test secret", "hidden": True}]

    outcome = project.run(whole, "--id", "r1", maker=WORK)

    [call] = gh.calls()
    assert outcome["commits"][0]["url"] == PULL_REQUEST
    assert git(origin, "show", "looprun/r1:a.txt") == "new"
    assert " ".join(call["args"]) == (
        "pr create --head looprun/r1 --title Renew it --body-file - --base main --draft"
    )
    assert "grep new a.txt" in call["stdin"]
    assert "secret" not in call["stdin"]


def test_sub_goals_share_one_pull_request(project, origin):
    gh = StandIn(project, "gh", GH)
    maker = [write("x", ""), "Done.", write("y", ""), "Done."]

    project.run(in_two_parts({"pull_request": {}}), "--id", "r1", maker=maker)

    assert len(gh.calls("pr", "create")) == 1
    assert git(origin, "log", "--format=%s", "looprun/r1") == "Write y\nWrite x\nStart"


def test_a_pull_request_uses_the_branch_and_remote_of_the_commit_before_it(project, origin):
    gh, fork = StandIn(project, "gh", GH), remote(project, "fork")

    project.run(spec({"git": {"branch": "fix", "push": "fork"}}, {"pull_request": {}}), maker=WORK)

    assert values(gh.calls()[0], "--head") == ["fix"]
    assert (git(fork, "rev-list", "--count", "fix"), git(origin, "branch")) == ("2", "")


def test_a_hostile_title_and_a_huge_body_are_only_text(project, origin):
    gh, title, body = (
        StandIn(project, "gh", GH),
        "--web $(touch made)",
        f"Start {'語' * 70_000} end",
    )
    request = {"title": "{{ inputs.title }}", "body": body}
    whole = spec({"pull_request": request}, inputs={"title": {"default": f"{title}\nmore"}})

    assert project.run(whole, maker=WORK).ending == PASSED
    [call] = gh.calls()
    assert values(call, "--title") == [f"{title} more"]
    head, gap, tail = call["stdin"].splitlines()
    assert body.startswith(head) and "characters left out" in gap and body.endswith(tail)
    assert 10_000 < len(call["stdin"]) < 65_536  # GitHub refuses a longer one.
    assert not list(project.base.rglob("made"))


def test_with_no_change_there_is_no_pull_request(project, origin):
    gh = StandIn(project, "gh", GH)
    project.write({"a.txt": "new"})

    outcome = project.run(spec({"pull_request": {}}, if_passing="skip"), maker=["Unused."])

    assert (outcome.ending, gh.calls(), git(origin, "branch")) == (PASSED, [], "")


def test_a_pull_request_that_was_opened_despite_an_error_is_found_again(project, origin):
    gh = StandIn(project, "gh", GH + "sys.exit('timed out' if not earlier else 0)")
    assert "timed out" in project.run(spec({"pull_request": {}}), maker=WORK)["message"]

    assert project.cli("resume", "last", "--json")["commits"][0]["url"] == PULL_REQUEST
    assert len(gh.calls("pr", "create")) == 1


@pytest.mark.parametrize(("kind", "fix"), [("pull_request", "gh auth login"), ("git", "git init")])
def test_what_delivery_lacks_is_found_before_any_model_call(project, kind, fix):
    only_on_path(project, "git", "env", "grep")

    outcome = project.run(spec({kind: {}}), maker=WORK)

    assert (outcome.ending, outcome["usage"]["calls"]) == (REFUSED, 0)
    assert fix in outcome["message"]
