"""`recall` by id and by words."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.memory.recall import index as recall_index
from runner.memory.recall.paging import page
from support.project import call, shell, write

SPEC = {"goal": "Work", "checks": [{"shell": "false"}], "budget": {"steps": 1}}
SMALL = {"working": {"offload_over": 300}}
FOOTER = re.compile(
    r"(.*)\n\[lines \d+ to \d+ of \d+(?:: go on with offset (\d+)(?:, column (\d+))?)?\]", re.S
)
FACT = "The vault's code is heron-4417."


def find(query, **more):
    return call("recall", query=query, **more)


def ids(listing):
    return re.findall(r'^id "(.+?)"', listing, re.M)


def results(project, *replies, **changes):
    outcome = project.run({**SPEC, **changes}, maker=[*replies, "Done."])
    assert outcome.ending == (4, "budget", "steps"), outcome.stderr
    return project.tool_results()


def index_file(project):
    return next(project.home.rglob("recall-*.sqlite"), None)


@pytest.mark.thorough
def test_a_fact_from_turn_3_is_recalled_at_turn_1000_and_after_a_resume(project):
    project.write({"vault.txt": FACT, "log": "".join(f"entry {n}\n" for n in range(1_000))})
    turns = [call("read", path="log", offset=n, limit=1) for n in range(1, 1_000)]
    turns[2] = call("read", path="vault.txt")
    asking = find("what is the vault code?")
    spec = {
        **SPEC,
        "memory": {"working": {"max_tokens": 2_000}},
        "budget": {"steps": 1, "turns_per_step": 1_001, "tokens": "unlimited"},
    }
    maker = [*turns, asking, "Done.", [asking, call("recall", id="r3")], "Done."]

    project.run(spec, maker=maker, summarizer=["It read the log."] * 300)
    resumed = project.cli("resume", "last", "--set", "budget.steps=2", "--json")

    assert resumed.ending == (4, "budget", "steps")
    assert project.events("window_compacted")
    at_turn_1000, after_resume, by_id = project.tool_results()[999:]
    assert at_turn_1000 == f'id "r3", offset 1 (read vault.txt)\n  {FACT}'
    assert after_resume.startswith(at_turn_1000)
    assert by_id == FACT


def test_a_hit_says_where_to_page_from_in_an_offloaded_result(project):
    lines = [f"line {n} of the ledger" for n in range(1, 2_001)]
    lines[1_233] = FACT
    project.write({"ledger": "\n".join(lines)})

    whole, hits = results(project, call("read", path="ledger"), find("herons"), memory=SMALL)
    offset = int(re.search(r"offset (\d+)", hits)[1])
    _, shown = results(
        project, call("read", path="ledger"), call("recall", id="r1", offset=offset), memory=SMALL
    )

    assert FACT not in whole
    assert ids(hits) == ["r1"]
    assert FACT in hits
    assert shown.startswith(lines[offset - 1] + "\n")
    assert FACT in shown


def test_all_of_one_huge_line_can_be_paged_through_without_being_offloaded_again(project):
    line = ",".join(f"é{n}" for n in range(3_000))
    project.write({"data": line})
    column, pages = 1, []
    while column:
        pages.append(call("recall", id="r1", offset=1, column=column))
        column = int(FOOTER.fullmatch(page(line, 1, column, 0, 1_200))[3] or 0)

    _, *shown, hit = results(project, call("read", path="data"), pages, find("é2500"), memory=SMALL)

    assert "".join(FOOTER.fullmatch(each)[1] for each in shown) == line
    assert 0 <= line.index("é2500") + 1 - int(re.search(r"column (\d+)", hit)[1]) < 800


@given(st.text("ab é😀\n", min_size=1, max_size=400), st.integers(100, 160), st.integers(0, 3))
def test_following_the_footers_gives_the_whole_text_once(text, room, limit):
    whole, offset, column = "", 1, 1
    while offset:
        shown = page(text, offset, column, limit, room)
        assert len(shown.encode()) <= room
        if not (found := FOOTER.fullmatch(shown)):
            assert shown == text
            return
        whole += found[1] + ("" if found[3] else "\n")
        offset, column = int(found[2] or 0), int(found[3] or 1)

    assert whole == text.removesuffix("\n") + "\n"


@settings(max_examples=40)
@given(st.text(), st.text("ab ,\n\0é", max_size=40), st.integers(1, 90))
def test_any_text_is_a_safe_query_and_is_stored_exactly(tmp_path_factory, query, piece, times):
    with recall_index.opened(tmp_path_factory.getbasetemp(), 0) as index:
        index.add("r1", piece * times)
        index.add("r2", "needle")

        assert index.text("r1") == piece * times
        assert "r2" in [hit.source for hit in index.search(f"needle {query}", 1_000)]


def test_search_syntax_is_only_text_and_a_wrong_call_is_explained(project):
    said = results(
        project,
        shell("echo order AB-12 is NOT paid; echo 12"),
        [find(query) for query in ('"AB-12', "NOT", "text:paid*", "NEAR(( ^ \0", "*")],
        [call("recall"), call("recall", id="r99"), call("recall", id="r1", offset=9)],
    )

    assert [ids(each) for each in said[1:4]] == [["r1"]] * 3
    assert said[4:] == [
        "(nothing found)",
        "(nothing found)",
        "Error: give an `id` or a `query`",
        "Error: there is nothing with the id `r99`: try a `query`",
        "Error: there are only 3 lines",
    ]


def test_hits_come_in_pages_or_from_one_result_and_never_from_recall_itself(project):
    *_, first, second, within, own = results(
        project,
        [shell(f"echo heron {n}") for n in range(3)],
        find("heron", limit=2),
        find("heron", offset=3),
        find("heron", id="r2"),
        call("recall", id="r4"),
    )

    assert (ids(first), ids(second), ids(within)) == (["r3", "r2"], ["r1"], ["r2"])
    assert first.endswith("[more hits: go on with offset 3]")
    assert "more hits" not in second
    assert own == first


def test_a_step_is_recalled_with_its_verdicts_and_nothing_of_a_hidden_check(project):
    checks = [
        {"name": "open", "shell": "echo the gasket leaks; false"},
        {"name": "osprey", "shell": "echo the kestrel plumage; false", "hidden": True},
        {"name": "merlin", "shell": "echo falcon", "hidden": True},
    ]
    first = [write("a.txt", "x"), "I tightened the flange."]
    second = [call("recall", id="step1"), find("flange"), find("osprey kestrel merlin falcon")]

    _, step, found, secret = results(project, *first, second, checks=checks, budget={"steps": 2})

    assert step.startswith("The maker said: I tightened the flange.\nCalled write a.txt: r1\n")
    assert "the gasket leaks" in step
    assert step.endswith("Verdict of `a hidden check`: fail.")
    assert (ids(found), secret) == (["step1"], "(nothing found)")
    assert b"plumage" not in index_file(project).read_bytes()


def test_a_hidden_judges_reply_cannot_be_recalled(project):
    spec = {
        **SPEC,
        "budget": {"steps": 2},
        "checks": [{"judge": "Names the osprey", "hidden": True}],
    }
    maker = [write("a", "x"), "", find("osprey kestrel"), call("recall", id="step1"), "Done."]

    project.run(spec, maker=maker, judge=[{"passed": False, "reason": "No kestrel"}] * 2)

    _, found, step = project.tool_results()
    assert found == "(nothing found)"
    assert step == "Called write a: r1\nChanged: a\nVerdict of `a hidden check`: fail."


def test_a_sub_agents_results_and_report_keep_their_ids(project):
    *_, found = results(
        project,
        call("delegate", task="Look"),
        shell("echo heron seen"),
        call("recall", id="r1"),
        "One heron.",
        find("heron"),
        tools=["shell", "recall", "delegate"],
    )

    assert sorted(ids(found)) == ["r1", "r3"]
    assert 'id "r3", offset 1 (delegate Look)' in found


def test_there_is_no_index_until_it_is_used_and_a_torn_one_is_rebuilt(project):
    project.run(SPEC, maker=[shell("echo heron"), "Done.", *[find("heron"), "Done."] * 2])
    unused = index_file(project)
    project.cli("resume", "last", "--set", "budget.steps=2")
    index_file(project).write_bytes(index_file(project).read_bytes()[:5_000])

    project.cli("resume", "last", "--set", "budget.steps=3")

    _, before, after = project.tool_results()
    assert unused is None
    assert sorted(ids(before)) == sorted(ids(after)) == ["r1", "step1"]
