import pytest

from runner.core.closing import _lot
from runner.journal.store import Journal
from support.project import write

SPEC = {"goal": "Write a.txt", "output": "a.txt", "checks": [{"match": "yes"}]}


def run(project, sample, reply="yes"):
    return project.run(SPEC | {"audit": {"sample": sample}, "budget": {"steps": 1}}, maker=[reply])


def due(project):
    return [each["run"] for each in project.cli("audit", "--json").json]


def false_passes(project):
    return project.cli("stats", "--json").json[0]["figures"]["false_passes"]


def test_only_sampled_passes_are_listed_and_only_until_they_have_a_finding(project):
    sampled, unsampled, failed = run(project, 1), run(project, 0), run(project, 1, "no")

    assert [each["audit"] for each in (sampled, unsampled, failed)] == ["due", None, None]
    assert f"looprun audit {sampled['run']} --good" in sampled.stderr
    assert due(project) == [sampled["run"]]
    assert sampled["run"] in project.cli("audit").stdout

    found = project.cli("audit", sampled["run"], "--bad", "--note", "It only says yes.", "--json")

    assert found.ending == (0, "passed", "checks")
    assert (found["audit"], found["audit_note"]) == ("bad", "It only says yes.")
    assert due(project) == []
    assert "It only says yes." in project.cli("show", sampled["run"]).stdout


def test_the_share_that_is_sampled_is_about_the_one_asked_for(project):
    run(project, 0.25)
    with Journal() as journal:
        state = journal.state(journal.find("last"))
    assert (state.audit == "due") == (_lot(state) < 0.25)

    state.started, sampled = 1_800_000_000.0, 0
    for row in range(4_000):
        state.run = f"row-{row}"
        sampled += _lot(state) < 0.25
    assert 900 < sampled < 1_100


def test_findings_give_a_rate_of_false_passes_and_a_later_one_replaces_an_earlier(project):
    runs = [run(project, 1)["run"] for _ in range(4)]
    assert false_passes(project) is None

    for each, finding in zip(runs, ("--bad", "--bad", "--good"), strict=False):
        project.cli("audit", each, finding)
    project.cli("audit", runs[0], "--good")

    assert (false_passes(project)["count"], false_passes(project)["of"]) == (1, 3)
    text = project.cli("stats").stdout
    assert "33% (1/3)" in text and "1 audit due" in text


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["last"], "needs a run and one word"),
        (["--good"], "needs a run and one word"),
        (["last", "--good", "--bad"], "needs a run and one word"),
        (["last", "--bad"], "has not passed (it is budget)"),
    ],
)
def test_a_finding_that_cannot_be_one_is_refused(project, words, complaint):
    run(project, 1, "no")

    outcome = project.cli("audit", *words)

    assert outcome.code == 2 and complaint in outcome.stderr
    assert project.events("audited") == []


def test_prune_keeps_a_pass_that_nobody_has_read(project):
    sampled = run(project, 1)["run"]
    assert project.cli("prune", "--older-than", "0", "--json").json == []

    project.cli("audit", sampled, "--good")
    assert project.cli("prune", "--older-than", "0", "--json").json == [sampled]


def test_an_audited_run_replays_and_is_not_resumed(project):
    spec = {"goal": "Write", "checks": [{"shell": "test -f a"}], "audit": {"sample": 1}}
    project.run(spec, maker=[write("a", "a"), "Done."])
    project.cli("audit", "last", "--bad")

    assert project.cli("resume", "last", "--json")["audit"] == "bad"
    [replayed] = project.cli("replay", "spec.yaml", "--set", "audit.sample=0", "--json")["runs"]
    assert replayed["replayed"]["status"] == "passed"


def test_a_policy_can_demand_audits(project):
    project.write({"policy.yaml": "audit: {sample: 0.5}"})

    outcome = project.run(SPEC | {"audit": {"sample": 0.1}}, "--policy", "policy.yaml", maker=["y"])

    assert outcome.code == 2 and "re-reads falls from 0.5 to 0.1" in outcome.stderr
