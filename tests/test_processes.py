"""Commands that hang, linger, wait for input or print what is not plain text."""

import psutil

from support.project import call, shell, wait_for, write

SPEC = {"goal": "Work", "checks": [{"shell": "false"}], "budget": {"steps": 1}}
NOISE = r"printf 'a\377b [/bold] \033[31mred\033]0;title\007 \033[2J<script>\n'"


def is_gone(project, pid_file):
    try:
        return psutil.Process(int(project.read(pid_file))).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_check_that_never_ends_fails_as_timed_out_and_its_children_are_gone(project):
    hang = "trap '' TERM; sleep 600 & echo $! > ../child; echo $$ > ../parent; wait"
    spec = {
        **SPEC,
        "goal": "Write ./hang",
        "checks": [{"shell": "test -e hang && . ./hang", "timeout": 1}],
    }

    outcome = project.run(spec, maker=[write("hang", hang), "Done."])

    assert outcome.ending == (4, "budget", "steps")
    assert "timed out after 1s" in outcome["message"]
    assert wait_for(lambda: is_gone(project, "../child") and is_gone(project, "../parent"))


def test_a_command_returns_before_its_background_child_which_ends_with_the_run(project):
    spec = {**SPEC, "checks": [{"shell": "sleep 600 & echo $! > ../check; test -e done"}]}
    start = shell("sleep 600 & echo $! > ../tool; echo ok")

    outcome = project.run(
        spec, maker=[start, shell("kill -0 $(cat ../tool) && touch done"), "Done."]
    )

    assert (outcome.code, project.tool_results()[0]) == (0, "ok\n[the command exited 0]")
    assert wait_for(lambda: is_gone(project, "../tool") and is_gone(project, "../check"))


def test_a_command_waits_for_no_input_editor_or_pager(project, monkeypatch):
    for variable in ("EDITOR", "VISUAL", "GIT_EDITOR", "PAGER", "GIT_PAGER"):
        monkeypatch.setenv(variable, "sleep 600")
    commit = "git init -q ../other && git -C ../other commit --allow-empty"
    commands = ["cat", "read answer", "echo paged | $PAGER", commit]

    project.run(SPEC, maker=[*(call("shell", command=c, timeout=60) for c in commands), "Done."])

    cat, read, pager, editor = project.tool_results()
    assert (cat, read) == ("[the command exited 0]", "[the command exited 1]")
    assert pager == "paged\n[the command exited 0]"
    assert editor.endswith("[the command exited 1]")


def test_odd_bytes_markup_and_escapes_stay_text_wherever_they_are_shown(project):
    spec = {**SPEC, "checks": [{"shell": f"{NOISE}; false", "name": "noisy"}]}

    run = project.run(spec, maker=[shell(NOISE), "[/bold] \x1b[2J\u202e"])

    views = [("show", "last"), ("trace", "last"), ("runs",), ("check", "spec.yaml")]
    shown = [run.stdout, run.stderr, *(project.cli(*view).stdout for view in views)]
    assert not any(control in text for text in shown for control in "\x1b\x07\u202e")
    assert "a\ufffdb [/bold] red\\x1b]0;title\\x07 \\x1b[2J<script>" in run.stderr
    assert project.tool_results()[0].startswith("a\ufffdb [/bold] \x1b[31mred")


def test_a_check_that_prints_a_great_deal_gives_the_maker_its_last_words(project):
    spec = {**SPEC, "checks": [{"shell": "yes | head -c 20000000; echo broke: $((6*7)); false"}]}

    project.run(spec, maker=["Done."])

    (prompt,) = project.prompts()
    assert "broke: 42" in prompt
    assert len(prompt) < 20_000
