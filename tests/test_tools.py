"""The maker's built-in tools, and calls to them that go wrong."""

import os

import pytest

from support.project import call, shell, write

SPEC = {"goal": "Work", "checks": [{"shell": "false"}], "budget": {"steps": 1}}


def results(project, *calls, **changes):
    outcome = project.run({**SPEC, **changes}, maker=[*calls, "Done."])
    assert outcome.ending == (4, "budget", "steps")
    return project.tool_results()


def test_read_gives_a_file_or_some_of_its_lines(project):
    project.write({"a": "one\r\ntwo\r\nthree\r\n", "empty": "", "binary": b"\0\1"})
    os.mkfifo(project.root / "pipe")

    assert results(
        project,
        call("read", path="a", limit=None),
        call("read", path="a", offset=2, limit=1),
        call("read", path="a", offset=9),
        *(call("read", path=path) for path in ("empty", "binary", "gone", ".", "pipe")),
    ) == [
        "one\ntwo\nthree\n",
        "two\n[lines 2 to 2 of 3]",
        "Error: there are only 3 lines",
        "(the file is empty)",
        "Error: binary is not a text file",
        "Error: gone: No such file or directory",
        "Error: .: It is a folder",
        "Error: pipe: It is not a regular file",
    ]


def test_write_makes_folders_and_keeps_a_files_mode(project):
    project.write({"run.sh": "old"})
    os.chmod("run.sh", 0o750)

    said = results(project, write("a/b/c", "é"), write("run.sh", "new"), write("a", "x"))

    assert said == ["Wrote a/b/c.", "Wrote run.sh.", "Error: a is a folder"]
    assert (project.read("a/b/c"), project.read("run.sh")) == ("é", "new")
    assert os.stat("run.sh").st_mode & 0o777 == 0o750


def test_edit_replaces_one_passage_and_leaves_all_other_bytes_alone(project):
    project.write({"a": b"caf\xe9\r\none\r\ntwo\r\nend end\r\n"})
    edits = [("one\ntwo", "1\n2"), ("end", "x"), ("absent", "x"), ("", "x")]

    said = results(project, *(call("edit", path="a", old=old, new=new) for old, new in edits))

    assert said == [
        "Edited a.",
        "Error: `old` occurs 2 times in a: include more of what is around it",
        *["Error: `old` is not in a: read the file and copy the passage exactly"] * 2,
    ]
    assert (project.root / "a").read_bytes() == b"caf\xe9\r\n1\r\n2\r\nend end\r\n"


def test_edit_refuses_a_passage_that_overlaps_a_copy_of_itself(project):
    project.write({"a": "}\n}\n}\n"})

    (said,) = results(project, call("edit", path="a", old="}\n}\n", new=""))

    assert said.startswith("Error: `old` occurs 2 times")


def test_search_lists_files_or_finds_lines_and_passes_over_ignored_ones(project):
    project.write({"src/a": "x\nneedle 1\n", "src/b.log": "needle 2", ".gitignore": "*.log"})
    calls = [{}, {"pattern": r"needle \d"}, {"pattern": "hay"}, {"pattern": "("}]

    *said, broken = results(project, *(call("search", path="src", **args) for args in calls))

    assert said == ["src/a", "src/a:2: needle 1", "(nothing found)"]
    assert broken.startswith("Error: `pattern` is not a regular expression")


def test_shell_gives_both_streams_in_order_and_how_it_ended(project):
    calls = (
        shell("echo a; echo b >&2; echo c; exit 3"),
        call("shell", command="sleep 60", timeout=0.1),
    )

    assert results(project, *calls) == [
        "a\nb\nc\n[the command exited 3]",
        "[the command timed out after 0.1s]",
    ]


def test_file_tools_neither_read_nor_write_outside_the_workspace(project):
    outside = project.base / "work-private"
    project.write({"../work-private/a": "PRIVATE"})
    (project.root / "file-link").symlink_to(outside / "a")
    (project.root / "folder-link").symlink_to(outside)
    (project.root / "dangling").symlink_to(outside / "new")
    paths = ["../work-private/a", str(outside / "a"), "file-link", "folder-link/a", "dangling"]
    tools = {"read": {}, "search": {}, "write": {"content": "x"}, "edit": {"old": "P", "new": "x"}}
    calls = [call(name, path=path, **args) for path in paths for name, args in tools.items()]

    *refusals, found = results(project, calls, call("search", pattern="PRIVATE"))

    assert refusals == [
        f"Error: {each['args']['path']} leads outside the workspace: give a path within it"
        for each in calls
    ]
    assert found == "(nothing found)"
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"a": "PRIVATE"}


@pytest.mark.parametrize(
    ("broken", "why"),
    [
        ({**write("a", "x"), "cut_off": True}, "cut off at the token limit"),
        ({"tool": "write", "args": '{"path": "a", "content'}, "not a JSON object"),
        ({"tool": "write", "args": '["a", "x"]'}, "not a JSON object"),
        (call("write", path="a"), "'content' is a required property"),
        (write("a", 7), "content: 7 is not of type 'string'"),
        (call("write", path="a", content="x", mode="w"), "'mode' was unexpected"),
        (call("create", path="a"), "there is no tool `create`: use one of `write`, `give_up`"),
        (shell("touch a"), "there is no tool `shell`"),
        ({"tool": "write", "args": '{"path": "\\ud83d", "content": "x"}'}, "not run"),
    ],
)
def test_a_broken_call_is_not_run_and_the_maker_is_told_why(project, broken, why):
    error, after = results(project, broken, write("b", "x"), tools=["write"])

    assert error.startswith("Error: ")
    assert why in error
    assert (project.exists("a"), after) == (False, "Wrote b.")


def test_a_large_result_is_cut_to_its_head_and_tail(project):
    (said,) = results(project, shell("seq 100000"))

    assert said.startswith("1\n2\n3\n")
    assert said.endswith("100000\n[the command exited 0]")
    assert len(said) < 30_000


def test_giving_up_hands_over_with_the_makers_reason(project):
    spec = {**SPEC, "tools": ["read"], "budget": {}}

    outcome = project.run(spec, maker=[call("give_up", reason="The data is not here.")])

    assert outcome.ending == (3, "waiting", "gave_up")
    assert "The data is not here." in outcome["handoff"]["blocker"]
