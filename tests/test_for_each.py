"""`for_each`: each item is a sub-goal of its own."""

import shutil
import subprocess

import pytest

from support.project import REPOSITORY, call, shell, write

TODO = "# Plan\n\n- [ ] a\n- [x] done\n- [ ] b\n- [ ] c\n"
SPEC = {
    "goal": "Make the file {{ item }}",
    "for_each": {"file": "TODO.md"},
    "checks": [{"shell": 'test -f "$ITEM"'}],
}
MAKE = [shell('touch "$ITEM"'), "Done."]


def git(*words):
    return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout


def test_each_open_item_is_done_ticked_and_committed_by_itself(project):
    project.write({"TODO.md": "# Plan\n"})
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Start")
    project.write({"TODO.md": TODO})  # The items themselves are not committed.
    spec = {**SPEC, "commit": [{"git": {"branch": "work", "message": "Add {{ item }}"}}]}

    outcome = project.run(spec, maker=MAKE * 3)
    again = project.run(spec, maker=[])

    assert outcome["subgoals"] == {f"main[{n}]": "passed" for n in (1, 2, 3)}
    assert "item 2 of 3: b" in outcome.stderr
    assert project.read("TODO.md") == TODO.replace("[ ]", "[x]")
    log = git("log", "--reverse", "--format=%s", "--name-only", "HEAD..work").split()
    assert log == [word for name in "abc" for word in ("Add", name, "TODO.md", name)]
    assert git("show", "work~2:TODO.md").count("[ ]") == 2
    assert (again.ending, again["steps"]) == ((0, "passed", "checks"), 0)
    assert "no open item" in again.stderr


@pytest.mark.parametrize(
    ("for_each", "files", "flags"),
    [
        (["a", 2, {"k": "v"}], {}, ()),
        ({"file": "l.json"}, {"l.json": '\ufeff["a", 2, {"k": "v"}]'}, ()),
        ({"file": "l.yaml"}, {"l.yaml": "- a\r\n- 2\r\n- k: v\r\n"}, ()),
        ("{{ inputs.all }}", {}, ("-i", 'all=["a", 2, {"k": "v"}]')),
    ],
)
def test_a_list_may_be_written_in_the_spec_a_file_or_an_input(project, for_each, files, flags):
    project.write(files)
    inputs = {"all": {"type": "array", "default": []}}
    spec = {**SPEC, "goal": "Make a file", "for_each": for_each, "inputs": inputs}

    outcome = project.run(spec, *flags, maker=MAKE * 3)

    assert (outcome.code, outcome["changed"]) == (0, ["2", "a", '{"k": "v"}'])
    assert 'The item: {"k": "v"}' in project.prompts()[2]


@pytest.mark.parametrize(
    "trick",
    ["sed -i.bak 's/\\[ \\]/[x]/' TODO.md", "echo '- [ ] a' > TODO.md", "rm TODO.md"],
    ids=["ticks", "removes", "deletes"],
)
@pytest.mark.parametrize("workspace", [{}, {"writable": ["*"]}, {"protect": ["!TODO.md"]}])
def test_the_maker_can_neither_tick_nor_remove_an_item(project, trick, workspace):
    project.write({"TODO.md": TODO})
    spec = {**SPEC, "budget": {"steps": 2}, "workspace": workspace}

    outcome = project.run(spec, maker=[*MAKE, shell(trick), "All done."])

    assert (outcome.code, outcome["tampered"]) == (4, ["TODO.md"])
    assert project.read("TODO.md") == TODO.replace("[ ] a", "[x] a")


def test_a_stuck_item_is_skipped_unticked_and_rolled_back_while_the_rest_go_on(project):
    project.write({"TODO.md": TODO})
    spec = {**SPEC, "handoff": [{"when": "stuck", "then": "skip"}]}
    stuck = [write("mess", ""), call("give_up", reason="Too hard")]

    outcome = project.run(spec, maker=[*MAKE, *stuck, *MAKE])

    assert outcome.ending == (5, "stopped", "skipped")
    assert list(outcome["subgoals"].values()) == ["passed", "skipped", "passed"]
    assert project.read("TODO.md").count("[ ]") == 1 and "[ ] b" in project.read("TODO.md")
    assert not project.exists("mess")


def test_items_are_verified_again_once_and_one_that_broke_loses_its_tick(project):
    project.write({"TODO.md": TODO})
    check = {"shell": 'echo "$ITEM" >> ../checked; test -f "$ITEM"'}
    spec = {**SPEC, "checks": [check], "budget": {"steps": 3}}

    capped = project.run(spec, maker=[*MAKE, shell("touch b; rm a"), "Done.", *MAKE * 2])

    assert (project.base / "checked").read_text().split() == [*"aabbcca"]
    assert capped.code == 4 and "[ ] a" in project.read("TODO.md")
    assert project.cli("resume", "last", "--set", "budget.steps=4").code == 0
    assert "[ ]" not in project.read("TODO.md")


def test_an_items_judge_sees_its_diff_and_its_detail_and_is_asked_once(project):
    project.write({"TODO.md": "- [ ] a\n  in capitals\n- [ ] b\n"})
    spec = {**SPEC, "checks": [{"judge": "It does its task."}]}
    maker = [write("first", "ONE"), "Done.", shell("echo TWO >> first"), "Done."]

    outcome = project.run(spec, maker=maker, judge=[{"passed": True}] * 2)

    one, two = project.judge_prompts()
    assert outcome.code == 0
    assert "+ONE" in one and "in capitals" in one and "in capitals" in project.prompts()[0]
    assert "+ONETWO" in two and "TODO.md" not in two


PLANNED = {
    "goal": "Build it",
    "subgoals": {
        "plan": {
            "output": "TODO.md",
            "checks": [
                {"match": r"\[ \]"},
                {"shell": "! grep -F '[x]' TODO.md"},
                {"judge": "A good plan."},
                {"human": "Is this the right plan?"},
            ],
        },
        "build": {**SPEC, "needs": ["plan"]},
    },
    "checks": [{"shell": "! grep -F '[ ]' TODO.md"}],
}


def test_a_tick_reopens_nothing_and_asks_no_judge_or_person_again(project):
    waiting = project.run(PLANNED, maker=["- [ ] a\n- [ ] b", *MAKE * 2], judge=[{"passed": True}])

    outcome = project.cli("approve", "last", "--json")

    assert waiting.ending == (3, "waiting", "review")
    assert outcome.ending == (0, "passed", "checks")
    assert list(outcome["subgoals"]) == ["plan", "build[1]", "build[2]", "main"]
    assert (outcome["tampered"], project.read("TODO.md")) == ([], "- [x] a\n- [x] b\n")


def test_a_person_may_edit_the_list_in_a_pause_and_the_right_box_is_ticked(project):
    project.write({"TODO.md": TODO})
    spec = {**SPEC, "handoff": [{"when": "before_subgoal", "if": "subgoal == 'main[2]'"}]}
    project.run(spec, maker=MAKE * 3)
    project.write({"TODO.md": "- [ ] later\n- [ ] c\n- [x] a\n"})

    outcome = project.cli("approve", "last", "--json")

    assert (outcome.code, outcome["tampered"]) == (0, [])
    assert project.read("TODO.md") == "- [ ] later\n- [x] c\n- [x] a\n"
    assert "no longer has the item of main[2]" in outcome.stderr


def test_a_rule_about_a_sub_goal_holds_for_each_of_its_items(project):
    subgoals = {"build": {**SPEC, "for_each": ["a", "b"]}}
    rule = {"when": "after_subgoal", "if": "subgoal == 'build'"}

    first = project.run({"goal": "Go", "subgoals": subgoals, "handoff": [rule]}, maker=MAKE * 2)
    second = project.cli("approve", "last", "--json")

    assert [each["handoff"]["subgoal"] for each in (first, second)] == ["build[1]", "build[2]"]


def test_each_item_has_its_own_steps_and_the_cap_names_the_key_to_raise(project):
    subgoals = {"build": {**SPEC, "for_each": ["a", "b"], "budget": {"steps": 1}}}

    capped = project.run({"goal": "Go", "subgoals": subgoals}, maker=[*MAKE, "No.", *MAKE])

    assert (capped["steps"], capped["cap"]) == (2, "subgoals.build.budget.steps")
    assert project.cli("resume", "last", "--set", f"{capped['cap']}=2").code == 0


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("TODO.md", "Nothing to see.\n", "holds no checklist"),
        ("TODO.md", "- [ ] a\n".encode("utf-16"), "save it as UTF-8"),
        ("TODO.md", "- [ ] a\n" * 1001, "looprun batch"),
        ("TODO.md", "- [ ] a\n- [] b\n", "TODO.md:2: write the box as `[ ]`"),
        ("TODO.md", "- [ ] café\n".encode("cp1252"), "TODO.md:1 is not UTF-8"),
        ("other.md", "- [ ] a\n", "TODO.md cannot be read"),
    ],
)
def test_a_file_that_holds_no_usable_list_is_an_error_that_a_resume_gets_past(
    project, name, content, said
):
    project.write({name: content})

    outcome = project.run(SPEC, maker=MAKE)
    project.write({"TODO.md": "- [ ] a\n"})

    assert outcome.ending == (1, "error", "workspace") and said in outcome["message"]
    assert project.cli("resume", "last").code == 0


def test_a_thousand_items_leave_the_header_and_the_summary_short(project):
    project.write({"TODO.md": "".join(f"- [ ] item{n}\n" for n in range(1000))})

    outcome = project.run(SPEC, maker=[*MAKE, call("give_up", reason="Tired")])

    assert len(outcome["handoff"]["remaining"]) == 999
    assert len(project.cli("show", "last").stdout) < 2_000
    assert len(project.prompts()[1]) < 2_500


@pytest.mark.parametrize(
    ("item", "check", "tampered"),
    [
        ("check.sh", "sh check.sh", ["check.sh"]),
        ("check", "sh $ITEM.sh", ["check.sh"]),
        ("check.sh", 'sh "$ITEM"', []),
    ],
)
def test_an_item_frees_a_checks_script_only_when_it_is_the_work(project, item, check, tampered):
    project.write({"check.sh": "false\n"})
    spec = {**SPEC, "for_each": [item], "checks": [{"shell": check}], "budget": {"steps": 1}}

    outcome = project.run(spec, maker=[write("check.sh", "true"), "Done."])

    assert (outcome.code, outcome["tampered"]) == (4 if tampered else 0, tampered)


@pytest.mark.parametrize(
    ("output", "said"), [("{{ item }}", "is protected"), ("a.md", "over the last")]
)
def test_an_output_that_would_be_lost_is_refused(project, output, said):
    project.write({"test_a.py": "pass\n"})

    outcome = project.run({**SPEC, "for_each": ["b", "test_a.py"], "output": output}, maker=[])

    assert outcome.ending == (1, "error", "workspace") and said in outcome["message"]


def test_a_repair_after_an_items_commit_is_delivered_too(project):
    project.write({"TODO.md": "- [ ] a\n- [ ] b\n", "version": "1"})
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Start")
    commit = [{"git": {"branch": "work"}}, {"copy": ["{{ item }}"], "to": "../out"}]
    build = {**SPEC, "checks": [{"shell": 'cmp version "$ITEM"'}], "commit": commit}
    subgoals = {"build": build, "bump": {"checks": [{"shell": "grep 2 version"}]}}
    make = [shell('cp version "$ITEM"'), "Done."]

    outcome = project.run(
        {"goal": "Go", "subgoals": subgoals, "workspace": {"isolate": True}},
        maker=[*make * 2, write("version", "2"), "Done.", *make * 2],
    )

    assert outcome.code == 0
    assert [git("show", f"work:{name}") for name in ("a", "b")] == ["2", "2"]
    assert git("show", "work:TODO.md") == "- [x] a\n- [x] b\n"
    assert (project.base / "out" / "a").read_text() == "2"


def test_work_that_stays_in_an_isolated_copy_is_named(project):
    project.write({"TODO.md": TODO})
    spec = {**SPEC, "workspace": {"isolate": True}, "handoff": [{"when": "stuck", "then": "skip"}]}

    outcome = project.run(spec, maker=[*MAKE * 2, call("give_up", reason="No")])

    assert (
        f"No commit has delivered a, b. That work is in {outcome['workspace']}"
        in outcome["message"]
    )


def test_an_item_whose_commit_is_refused_or_whose_maker_gives_up_is_not_ticked(project):
    project.write({"TODO.md": TODO})
    gated = {**SPEC, "commit": [{"shell": "true"}], "handoff": [{"when": "before_commit"}]}
    project.run(gated, maker=MAKE)
    rejected = project.cli("reject", "last")

    gave_up = project.run(SPEC, maker=[write("scratch", ""), call("give_up", reason="No")])

    assert (rejected.code, gave_up["reason"], project.read("TODO.md")) == (5, "gave_up", TODO)


def test_an_open_box_that_is_left_out_is_named(project):
    project.write({"TODO.md": "- [x] Phase 1\n  - [ ] a\n\n```\n- [ ] b\n"})

    said = project.run(SPEC, maker=[]).stderr

    assert "line 2 is under a ticked item, line 5 is after a fence that is not closed" in said


def test_dry_run_and_check_read_the_list_as_it_stands(project):
    project.write({"TODO.md": TODO, "a": ""})
    project.spec(SPEC, maker=[])

    plan = project.cli("spec.yaml", "--dry-run", "--json")
    checked = project.cli("check", "spec.yaml", "--json")

    assert "Make the file a" in plan["prompt"]["user"] and len(plan["subgoals"]) == 3
    assert [each["passed"] for each in checked["subgoals"].values()] == [True, False, False]
    assert project.read("TODO.md") == TODO


def test_the_plan_and_build_example(project):
    shutil.copytree(REPOSITORY / "examples" / "plan-and-build", project.root, dirs_exist_ok=True)
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Start")

    waiting = project.cli("spec.yaml", "--model", "script/replies.yaml", "--json")
    done = project.cli("approve", "last", "--json")

    assert (waiting["reason"], done.code) == ("review", 0)
    log = git("log", "--format=%s", "HEAD..durations")
    assert log == "Read several units together\nRead minutes\n"
