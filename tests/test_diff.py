"""`looprun diff`."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.spec import schema
from runner.spec.diff.canonical import canonical
from runner.spec.diff.changes import between
from runner.spec.diff.effects import KEYS
from support.project import REPOSITORY

TESTS = {"shell": "pytest -q"}
SPEC = {"goal": "Fix it", "checks": [TESTS]}


def diff(project, old, new, *flags):
    project.write({"old.yaml": json.dumps(SPEC | old), "new.yaml": json.dumps(SPEC | new)})
    return project.cli("diff", "old.yaml", "new.yaml", *flags)


def check(**options):
    return {"checks": [{**TESTS, **options}]}


def rules(*entries):
    return {"handoff": [{"when": when, "then": then, **more} for when, then, more in entries]}


def parts(**own):
    return {"subgoals": {"one": {"checks": [TESTS], **own}}}


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ({}, {"budget": {"usd": 50}}, "loosens the cap on spend rises from $5 to $50"),
        ({}, {"budget": {"time": "20m"}}, "tightens the cap on time falls from 1h to 20m"),
        (
            {},
            {"budget": {"steps": "unlimited"}},
            "loosens the cap on steps rises from 10 to unlimited",
        ),
        (
            {"checks": [TESTS, {"shell": "ruff"}]},
            {"checks": [{"shell": "ruff"}]},
            "loosens the check `pytest -q` is gone",
        ),
        (
            {},
            check(hidden=True),
            "tightens `hidden` of the check `pytest -q` changes from `false` to `true`",
        ),
        ({}, check(min_tests=0), "loosens `min_tests` of the check `pytest -q` is new (0)"),
        ({}, check(name="tests"), "changes `name` of the check `pytest -q` is new (`tests`)"),
        (
            {},
            {"workspace": {"protect": ["!tests/"]}},
            "loosens the protected pattern `!tests/` is new",
        ),
        (
            {},
            {"workspace": {"writable": ["src/"]}},
            'tightens `workspace.writable` is new (`["src/"]`)',
        ),
        ({}, {"workspace": {"writable": ["*"]}}, 'loosens `workspace.writable` is new (`["*"]`)'),
        (
            {"workspace": {"sandbox": {"docker": "a"}}},
            {},
            'loosens the sandbox changes from `{"docker": "a"}` to `none`',
        ),
        ({"model": "a/b"}, {"model": "a/c"}, "changes `model.name` changes from `a/b` to `a/c`"),
        ({"tools": ["read"]}, {"tools": ["shell", "read"]}, "loosens the tool `shell` is new"),
        (
            rules(("before_commit", "ask", {})),
            {},
            "loosens the rules for `before_commit` change from “ask” to “go on”",
        ),
        (
            {},
            rules(("stuck", "stop", {})),
            "tightens the rules for `stuck` change from “ask” to “stop”",
        ),
        (
            rules(("stuck", "stop", {})),
            rules(("gave_up", "skip", {"if": "step > 2"}), ("stuck", "stop", {})),
            "loosens the rules for `gave_up` change from “stop” to “skip if `step > 2`, else stop”",
        ),
        (
            parts(),
            parts(**{"if": "false"}),
            "loosens the condition of the sub-goal `one` is new (`false`)",
        ),
        (
            parts(),
            parts(if_passing="skip"),
            "loosens `if_passing` of the sub-goal `one` changes from `work` to `skip`",
        ),
        (
            parts(),
            parts() | {"budget": {"turns_per_step": 9}},
            "tightens the cap on a step's turns falls from 40 to 9",
        ),
        (
            {},
            {"inputs": {"a": {"type": "string"}}},
            'changes `inputs.a` is new (`{"type": "string"}`)',
        ),
        (
            {"inputs": {"n": {"default": 1}}},
            {"inputs": {"n": {"default": 1}}, "budget": {"usd": "{{ inputs.n }}"}},
            "loosens the cap on spend changes from $5 to `{{ inputs.n }}`",
        ),
    ],
)
def test_a_change_is_classed_and_said_in_words(project, old, new, line):
    outcome = diff(project, old, new, "--fail-on", "loosen")

    assert " ".join(outcome.stdout.split()) == line
    assert outcome.code == line.startswith("loosens")


def priced(**price):
    return {"model": {"name": "a/b", "price": {"input": 1, "output": 1, **price}}}


def capped_by_input(default):
    return {"inputs": {"n": {"default": default}}, "budget": {"usd": "{{ inputs.n }}"}}


def notifying(command):
    return rules(("stuck", "ask", {"notify": {"shell": command}}))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"for_each": [1, 2]}, {"for_each": [1]}),
        ({"model": "a/b"}, priced()),
        (priced(), priced(cached_input=0)),
        ({}, check(min_tests=1)),
        (check(junit="*.xml"), {}),
        ({}, {"workspace": {"writable": ["**/*_test.go"]}}),
        ({}, {"workspace": {"writable": ["./*"]}}),
        ({"checks": [{"judge": "Good"}]}, {"checks": [{"judge": "Good", "files": ["a"]}]}),
        ({"commit": [{"pull_request": {}}]}, {"commit": [{"git": {"push": True}}]}),
        (rules(("stuck", "retry", {})), rules(("stuck", "retry", {"agent": "claude"}))),
        (notifying("tell"), notifying("true")),
        (rules(("{{ 'tamper' }}", "stop", {})), {}),
        (capped_by_input(1), capped_by_input(100)),
    ],
)
def test_what_may_be_weaker_loosens(project, old, new):
    assert diff(project, old, new, "--fail-on", "loosen").code == 1


def test_names_that_a_user_chose_are_not_taken_for_keys(project):
    named = {"subgoals": {name: {"checks": [TESTS]} for name in ("params", "price")}}

    old, new = ({**named, "workspace": {"env": {"repeats": value}}} for value in "xy")

    assert [each["path"] for each in diff(project, old, new, "--json").json] == [
        "workspace.env.repeats"
    ]


def test_other_ways_of_writing_the_same_spec_are_no_change(project):
    old = {
        "model": "a/b",
        "checks": [TESTS, {"match": "x", "file": "a"}],
        "budget": {"time": "1h30m", "tokens": "400k"},
        "constraints": ["a", "b"],
        **rules(("tamper", "ask", {}), ("stuck", "ask", {}), ("after_step", "stop", {})),
    }
    new = {
        "model": {"name": "a/b", "retries": 5},
        "checks": [{"match": "x", "file": "a", "absent": False}, {**TESTS, "timeout": 600}],
        "budget": {"time": 5400, "tokens": "4e5", "usd": 5.0, "steps": 10},
        "constraints": ["b", "a"],
        "tools": ["plan", "note", "recall", "shell", "search", "edit", "write", "read", "give_up"],
        **rules(("after_step", "stop", {}), ("tamper", "ask", {})),
    }

    assert diff(project, old, new, "--json").json == []


def test_json_and_markdown(project):
    new = {"budget": {"usd": "unlimited"}, "checks": [TESTS, {"shell": "a | b `<img>` @team"}]}

    first, _ = diff(project, {}, new, "--json").json
    table = diff(project, {}, new, "--format", "markdown").stdout.splitlines()

    assert [first[key] for key in ("path", "old", "new", "effect")] == [
        "budget.usd",
        5,
        "unlimited",
        "loosens",
    ]
    assert table[4] == "| **loosens** | the cap on spend rises from $5 to unlimited |"
    assert "a \\| b" in table[5] and "`<img>`" not in table[5]


@pytest.fixture
def repository(project):
    project.write(
        {
            "team.yaml": "budget: {usd: 1}",
            "loops/a.schema.json": '{"required": ["a"]}',
            "loops/spec.yaml": "extends: [looprun:ci, ../team.yaml]\ngoal: Write\noutput: a\n"
            "checks: [{schema: a.schema.json}]",
            "broken.yaml": "extends: later.yaml",
        }
    )
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *words], check=True)
    project.write(
        {"team.yaml": "budget: {usd: 2}", "loops/a.schema.json": "{}", "later.yaml": "{}"}
    )
    return project


@pytest.mark.parametrize(
    ("folder", "old", "new"),
    [
        (".", "loops/spec.yaml", "loops/spec.yaml"),
        ("loops", "spec.yaml", "spec.yaml"),
        ("loops", "loops/spec.yaml", "spec.yaml"),
    ],
)
def test_what_a_spec_loads_is_read_at_its_revision(repository, monkeypatch, folder, old, new):
    monkeypatch.chdir(folder)

    found = repository.cli("diff", f"HEAD:{old}", new, "--json").json

    assert [(each["path"], each["effect"]) for each in found] == [
        ("budget.usd", "loosens"),
        ("checks[schema of a].schema", "loosens"),
    ]


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("nope:team.yaml", "git knows no revision `nope`"),
        ("--output=x:team.yaml", "git knows no revision"),
        ("HEAD:later.yaml", "there is no file later.yaml at the revision `HEAD`"),
        ("HEAD:broken.yaml", "HEAD:broken.yaml:1:10: there is no file HEAD:later.yaml"),
        ("gone.yaml", "gone.yaml: cannot be read"),
    ],
)
def test_what_cannot_be_read_gets_a_clear_error(repository, old, said):
    outcome = repository.cli("diff", "--", old, "team.yaml")

    assert outcome.code == 2 and said in outcome.stderr


def test_every_key_of_the_schema_has_its_effect_classed():
    shapes, unclassed, queue = schema.named("spec"), set(), [("", schema.named("spec").root, 0)]
    for holder, shape, depth in queue:
        kind = shape.get("$ref", "").rpartition("/")[2]
        holder = kind if kind in ("model", "agent") else holder
        if "properties" not in shape:
            shape = shapes.child(shape, 0 if "items" in shape else "any")
        for key in shape.get("properties", {}) if depth < 6 else ():
            kind = shape.get("$ref", "").rpartition("/")[2]
            table = kind if kind in ("model", "agent") else holder
            unclassed |= {f"{table}.{key}"} if key not in KEYS.get(table, {}) else set()
            queue.append((key, shapes.child(shape, key), depth + 1))

    assert len(queue) > 300
    assert unclassed == set()


@pytest.mark.parametrize(
    "spec", sorted(REPOSITORY.glob("examples/*/spec.yaml")), ids=lambda path: path.parent.name
)
def test_an_example_has_no_diff_from_itself_and_a_readable_one_from_another(project, spec):
    assert project.cli("diff", spec, spec, "--json").json == []
    assert project.cli("diff", "looprun:cautious", spec, "--json").json


def some(**choices):
    return st.fixed_dictionaries({}, optional=choices)


COUNT = st.sampled_from([2, 7, "2k", 2000, "unlimited"])
SHARE, TRUTH = st.sampled_from([0.1, 0.5, 1]), st.booleans()
CAPS = some(
    steps=COUNT,
    turns_per_step=COUNT,
    tokens=COUNT,
    usd=SHARE,
    time=st.sampled_from([60, "1m", "2h"]),
)
CHECKS = st.tuples(
    some(timeout=st.integers(1, 3), hidden=TRUTH).map(TESTS.__or__),
    some(votes=st.integers(1, 3), threshold=SHARE).map({"judge": "Good"}.__or__),
    some(tolerance=SHARE, ignore_order=TRUTH).map({"equals": "a", "file": "b"}.__or__),
    st.integers(0, 3).map(lambda least: {"shell": "c", "min_tests": least}),
    SHARE.map(lambda most: {"shell": "b", "metric": {"pattern": "(.)", "at_most": most}}),
).map(list)
SPECS = st.fixed_dictionaries(
    {
        "goal": st.just("Go"),
        "checks": CHECKS,
        "budget": CAPS,
        "brakes": some(
            no_progress=COUNT, oscillation=COUNT, repeats=st.integers(2, 4), min_gain=SHARE
        ),
        "workspace": some(
            isolate=TRUTH, network=TRUTH, protect=st.lists(st.sampled_from(["a/", "!a/b.py", "c"]))
        ),
        "subgoals": st.fixed_dictionaries(
            {"one": st.fixed_dictionaries({"checks": CHECKS, "budget": CAPS})}
        ),
    }
).map(lambda spec: canonical(spec, {}))


@given(SPECS, SPECS)
def test_a_spec_equals_itself_and_swapping_the_two_swaps_every_bound(old, new):
    opposite = {"loosens": "tightens", "tightens": "loosens"}

    assert between(old, old) == []
    forth = {change.path: opposite[change.effect] for change in between(old, new)}
    assert forth == {change.path: change.effect for change in between(new, old)}
    assert bool(forth) == (old != new) or ("steps" in old["budget"]) != ("steps" in new["budget"])
