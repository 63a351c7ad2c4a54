"""The `human` check."""

from support.project import shell, write

ASK = {"human": "Is this kind?"}
SPEC = {"goal": "Write", "output": "letter.md", "checks": [ASK, {"match": "Dear"}]}


def test_a_person_is_asked_only_when_all_else_passes_and_is_shown_the_work(project):
    spec = {**SPEC, "checks": [*SPEC["checks"], {"judge": "It is a letter."}]}
    judge = [{"passed": False}, {"passed": True}]

    waiting = project.run(spec, maker=["Hey", "Dear you", "Dear reader"], judge=judge)
    done = project.cli("approve", "last", "--json")

    assert (waiting.ending, waiting["steps"]) == ((3, "waiting", "review"), 3)
    assert "Is this kind?" in waiting.stderr and "Dear reader" in waiting["handoff"]["blocker"]
    assert (done.code, done["usage"]["calls"]) == (0, waiting["usage"]["calls"])


def test_revise_is_a_fail_with_that_reason_and_the_same_work_is_not_shown_twice(project):
    project.run(SPEC, maker=["Dear you", "Dear you", "Dear reader"])

    again = project.cli("revise", "last", "Be more formal", "--json")

    assert (again.ending, again["steps"]) == ((3, "waiting", "review"), 3)
    assert "FAIL human: Is this kind?\nBe more formal" in project.prompts()[1]
    assert project.cli("resume", "last").code == 3
    assert project.cli("reject", "last", "--json").ending == (5, "stopped", "rejected")


def test_an_approval_is_of_the_file_as_the_person_left_it(project):
    project.run(SPEC, maker=["Dear you"])
    project.write({"letter.md": "Dear reader"})

    assert project.cli("approve", "last").code == 0
    assert project.read("letter.md") == "Dear reader"


def test_an_approval_does_not_carry_over_to_work_that_came_after_it(project):
    project.run(SPEC, maker=["Dear you", "Dear stranger"])
    project.write({"letter.md": "Oops"})

    outcome = project.cli("approve", "last", "--json")

    assert outcome.code == 3 and "Dear stranger" in outcome["handoff"]["blocker"]


def test_they_are_asked_again_only_if_the_files_that_they_approved_change(project):
    subgoals = {
        "first": {"checks": [ASK]},
        "apart": {"checks": [{"shell": "cat b"}]},
        "over": {"checks": [{"shell": "cat c"}]},
    }
    steps = [
        write("a", "1"),
        "Done.",
        write("b", ""),
        "Done.",
        shell("touch c; echo 2 > a"),
        "Done.",
    ]
    project.run({"goal": "Write", "subgoals": subgoals}, maker=steps)

    second = project.cli("approve", "last", "--json")

    assert (second["reason"], second["steps"], second["handoff"]["subgoal"]) == (
        "review",
        3,
        "first",
    )
    assert project.cli("approve", "last").code == 0


def test_a_rule_can_notify_of_a_review(project):
    rule = {"when": "review", "notify": {"shell": "cat > ../sent"}}

    project.run({**SPEC, "handoff": [rule]}, maker=["Dear you"])

    assert "Is this kind?" in (project.base / "sent").read_text()


def test_check_asks_nobody_and_does_not_pass(project):
    project.write({"letter.md": "Dear you"})
    project.spec(SPEC, maker=[])

    outcome = project.cli("check", "spec.yaml")

    assert outcome.code == 1 and "1 check not reached" in outcome.stdout
    assert project.cli("check", "spec.yaml", "--probe").code == 0
