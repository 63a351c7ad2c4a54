"""`match` and `equals`."""

import random
from itertools import permutations

import pytest

from runner.checks.alignment import Alignment
from support.checks import verdict_of

ANY_ORDER, NEAR = {"ignore_order": True}, {"tolerance": 0.01}


@pytest.mark.parametrize(
    ("text", "absent", "status", "reason"),
    [
        ("a\nTotal: 4\nb", False, "pass", ""),
        ("a\r\nTotal: 4\r\nb", False, "pass", ""),
        ("Total: none", False, "fail", "Nothing in out.txt matches"),
        ("Total: none", True, "pass", ""),
        ("a\nTotal: 4", True, "fail", "`Total: 4`, at line 2"),
        (None, True, "fail", "does not exist"),
    ],
)
def test_match_looks_for_the_pattern_on_any_line(project, text, absent, status, reason):
    check = {"match": r"^Total: \d$", "file": "out.txt", "absent": absent}

    verdict = verdict_of(project, check, text and {"out.txt": text})

    assert verdict["status"] == status
    assert reason in verdict["reason"]


def compare(project, ending, want, got, options):
    check = {"equals": f"want.{ending}", "file": f"got.{ending}", **options}
    return verdict_of(project, check, {f"want.{ending}": want, f"got.{ending}": got})


@pytest.mark.parametrize(
    ("ending", "want", "got", "options"),
    [
        ("json", '{"a": 1, "b": [2]}', '\ufeff{"b": [2.0],\r\n"a": 1}', {}),
        ("yaml", "a: [no, 1]", "a:\n- 'no'\n- 1\n", {}),
        ("csv", "id,sum\nA,1.50\n", '\ufeffsum;id\r\n1.5;"A"\r\n;\r\n', {}),
        ("txt", "a\nb\n", "b\r\na", ANY_ORDER),
        ("json", '[{"at": 1, "n": 2}]', '[{"at": 5, "n": 2}]', {"ignore": ["at"]}),
        ("json", '{"r": [{"at": 1}]}', '{"r": [{}]}', {"ignore": ["$.r[*].at"]}),
        ("json", "[1, 2]", "[1.01, 2]", NEAR),
        ("json", "[[1, 1.01], [1.015, 1]]", "[[1, 1.01], [0.995, 1.018]]", ANY_ORDER | NEAR),
        ("json", "[1, 2, 2]", "[2, 1, 2]", ANY_ORDER),
        ("json", "[1, 2]", "[2.005, 0.995]", ANY_ORDER | NEAR),
        ("json", "[1, 1]", "[1.005, 0.995]", ANY_ORDER | NEAR),
        ("json", "[1.005, 0.995]", "[1, 1]", ANY_ORDER | NEAR),
        ("json", "[1, 1.009]", "[1.001, 0.992]", ANY_ORDER | NEAR),
        ("csv", "id,n\nA,1\nB,2", "id,n\nB,2.004\nA,0.999", ANY_ORDER | NEAR),
    ],
)
def test_equals_passes_on_the_same_data_in_another_form(project, ending, want, got, options):
    verdict = compare(project, ending, want, got, options)

    assert (verdict["status"], verdict["reason"]) == ("pass", "")


@pytest.mark.parametrize(
    ("ending", "want", "got", "options", "reason"),
    [
        ("json", '{"a": [{"b": 1}]}', '{"a": [{"b": 2}]}', {}, "$.a[0].b: expected 1, got 2"),
        ("json", '{"a": 1}', "{}", {}, "$.a: missing"),
        ("json", "{}", '{"a": null}', {}, "$.a: not expected"),
        ("json", "[1, 2]", "[2, 1]", {}, "$["),
        ("json", "[true]", "[1]", {}, "expected true, got 1"),
        ("json", "[[1, 2]]", "[[true, 2]]", NEAR, "expected 1, got true"),
        ("json", "[true, 2]", "[2, 1]", ANY_ORDER, "true"),
        ("json", "[1, true]", "[1, 1]", ANY_ORDER, "true"),
        ("json", '["1"]', "[1]", ANY_ORDER, '"1"'),
        ("json", "[1, 2]", "[1, 2, 2]", ANY_ORDER, "2"),
        ("json", "[1, 1, 2]", "[1, 2, 2]", ANY_ORDER, "1"),
        ("json", "[1, 2]", "[1.001, 1.001, 2]", ANY_ORDER | NEAR, "1.001"),
        ("json", "[1, 1, 2]", "[1.001, 2]", ANY_ORDER | NEAR, "1"),
        ("json", "[1]", "[1.02]", ANY_ORDER | NEAR, "1.02"),
        ("json", "[1e12]", "[1000000000500]", NEAR, "1000000000500"),
        ("json", "[1e-14]", "[2e-14]", ANY_ORDER, "2e-14"),
        ("json", '{"__v": 1}', '{"__v": 2}', {}, "$.__v"),
        ("json", '{"at": 1, "r": {"at": 1}}', '{"r": {"at": 2}}', {"ignore": ["$.at"]}, "$.r.at"),
        ("json", '{"a": 1}', '{"a": 2, "a": 1}', {}, "twice"),
        ("json", "[1]", "[NaN]", NEAR, "not valid JSON"),
        ("json", "[1]", "", {}, "not valid JSON"),
        ("csv", "zip\n01234", "zip\n1234", {}, '$[0].zip: expected "01234"'),
        ("csv", "a\n1", "a\n1,2", {}, "line 2"),
    ],
)
def test_equals_names_what_differs(project, ending, want, got, options, reason):
    verdict = compare(project, ending, want, got, options)

    assert verdict["status"] == "fail"
    assert reason in verdict["reason"]


@pytest.mark.parametrize("options", [{}, ANY_ORDER])
def test_equals_scores_the_share_of_values_that_are_right(project, options):
    verdict = compare(project, "csv", "id,n\nA,1\nB,2", "id,n\nA,1\nB,3", options)

    assert verdict["score"] == 0.75
    assert "$[1].n: expected 2, got 3" in verdict["reason"]


def test_any_order_with_a_tolerance_agrees_with_trying_every_order():
    rng, outcomes = random.Random(4), set()
    for _ in range(300):
        want, got = ([{key: rng.randrange(4) for key in "xy"} for _ in range(4)] for _ in range(2))
        possible = any(
            all(abs(a[key] - b[key]) <= 1 for a, b in zip(want, order, strict=True) for key in "xy")
            for order in permutations(got)
        )
        left, right = Alignment(1, any_order=True).of(want, got)
        assert (left == right) == possible, (want, got)
        outcomes.add(possible)
    assert outcomes == {True, False}


def test_a_long_comparison_fails_at_the_timeout(project):
    files = {"want.json": str(list(range(20_000))), "got.json": str(list(range(1, 20_001)))}
    check = {"equals": "want.json", "file": "got.json", "timeout": 0.01}

    assert verdict_of(project, check, files)["reason"] == "The check timed out after 0.01s."
