import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.report.stats import rate, trend
from runner.text import percent
from support.project import write

PRICED = {"name": "script/../replies.yaml", "price": {"input": 1_000, "output": 1_000}}
CHECKS = [{"name": "has a.txt", "shell": "test -f a.txt"}, {"name": "easy", "shell": "true"}]
SPEC = {"name": "chore", "goal": "Make a.txt", "checks": CHECKS, "workspace": {"isolate": True}}
WORK = [write("a.txt", "a"), "Done."]


def run(project, replies, **changes):
    outcome = project.run(SPEC | changes, maker=replies)
    (project.root / "a.txt").unlink(missing_ok=True)
    return outcome


def only_spec(project):
    [spec] = project.cli("stats", "--json").json
    return spec


def test_each_version_has_its_pass_rate_and_what_ended_the_rest(project):
    for _ in range(4):
        run(project, ["No."] * 3, budget={"steps": 2})
    passes = [run(project, ["No.", *WORK], budget={"steps": 5}) for _ in range(5)]
    run(project, ["No."] * 3, budget={"steps": 5})

    spec = only_spec(project)

    old, new = spec["versions"]
    assert new["spec_hash"] == passes[0]["spec_hash"] != old["spec_hash"]
    assert [(each["figures"]["passed"]["count"], each["trend"]) for each in (old, new)] == [
        (0, None),
        (5, "better"),
    ]
    assert old["figures"]["per_pass"] is None
    assert new["figures"]["per_pass"]["steps"] == (5 * 2 + 3) / 5
    assert spec["figures"]["reasons"] == {"checks": 5, "steps": 4, "no_progress": 1}
    assert spec["figures"]["not_passed"] == {"steps": 4, "no_progress": 1}
    assert spec["figures"]["failing_checks"] == [{"check": "has a.txt", "runs": 10, "steps": 16}]
    text = project.cli("stats").stdout
    assert "83% (5/6)" in text
    assert f"{new['spec_hash']} passes more often than {old['spec_hash']}" in text


def test_a_pass_bears_the_cost_of_the_failures_and_an_unknown_cost_stays_unknown(project):
    runs = [run(project, replies, model=PRICED) for replies in (WORK, ["No."] * 3)]
    spent = sum(each["usage"]["usd"] for each in runs)

    assert only_spec(project)["figures"]["per_pass"]["usd"] == pytest.approx(spent)
    assert spent > runs[0]["usage"]["usd"] > 0

    assert run(project, WORK, agent={"command": "touch a.txt"})["usage"]["usd"] is None
    assert only_spec(project)["figures"]["per_pass"]["usd"] is None


def test_a_run_at_a_planned_pause_is_in_no_rate_yet(project):
    run(project, WORK, handoff=[{"when": "before_commit"}])
    figures = only_spec(project)["figures"]
    assert (figures["open"], figures["passed"]) == (1, None)
    assert "1 still open" in project.cli("stats").stdout

    project.cli("approve", "last")
    figures = only_spec(project)["figures"]
    assert (figures["open"], figures["passed"]["share"]) == (0, 1)


def test_tampering_is_counted_by_run(project):
    project.write({"tests/test_a.py": "assert 1"})
    run(project, [write("tests/test_a.py", ""), *WORK])
    run(project, WORK)

    assert only_spec(project)["figures"]["tampered"]["share"] == 0.5


def test_a_hidden_check_is_counted_and_not_named(project):
    run(project, ["No."] * 3, checks=[{"shell": "grep secret a.txt", "hidden": True}])

    assert only_spec(project)["figures"]["failing_checks"][0]["check"] == "a hidden check"


def test_a_name_or_an_age_narrows_the_runs(project):
    assert project.cli("stats").stdout == "There are no runs to count.\n"
    run(project, WORK)
    run(project, WORK, name="other")

    assert [each["name"] for each in project.cli("stats", "--json").json] == ["chore", "other"]
    assert [each["name"] for each in project.cli("stats", "other", "--json").json] == ["other"]
    assert len(project.cli("stats", "--since", "1h", "--json").json) == 2
    assert project.cli("stats", "--since", "0", "--json").json == []
    assert "did you mean `chore`" in project.cli("stats", "chores").stderr
    assert "give a duration" in project.cli("stats", "--since", "last week").stderr


def test_an_interval_is_wilsons():
    # By hand: (0.8 + 1.96² / 20 ± 1.96 √(0.016 + 1.96² / 400)) / (1 + 1.96² / 10).
    assert (rate(8, 10).low, rate(8, 10).high) == (0.4902, 0.9433)


def test_a_share_is_never_rounded_to_all_or_to_none():
    shares = (0, 1 / 300, 0.01, 0.99, 299 / 300, 1)
    assert [*map(percent, shares)] == ["0%", "<1%", "1%", "99%", ">99%", "100%"]


RATES = st.integers(1, 500).flatmap(lambda of: st.builds(rate, st.integers(0, of), st.just(of)))


@given(RATES, RATES)
def test_a_trend_is_symmetric_and_follows_the_intervals(one, other):
    opposite = {"better": "worse", "worse": "better", "unclear": "unclear"}
    assert 0 <= one.low <= one.share <= one.high <= 1
    assert trend(one, other) == opposite[trend(other, one)]
    assert trend(one, one) == "unclear"
    if other.low > one.high:
        assert trend(one, other) == "better"
