"""The loop's main path, from a spec to a pass."""

import runner
from support.project import write

SPEC = {"goal": "Write the greeting", "checks": [{"shell": "grep hello greeting.txt"}]}


def test_a_failed_check_leads_to_another_step_that_is_told_why(project):
    outcome = project.run(SPEC, maker=["All done!", write("greeting.txt", "hello"), "Done."])

    assert outcome.ending == (0, "passed", "checks")
    assert outcome["steps"] == 2
    assert "greeting.txt: No such file" in project.prompts()[1]


def test_python_gets_the_result_that_the_command_line_shows(project):
    project.spec(SPEC, maker=[write("greeting.txt", "hello"), "Done."])

    result = runner.run("spec.yaml")

    shown = project.cli("show", result.run, "--json")
    assert result.passed
    assert (shown["status"], shown["usage"]["tokens"]) == ("passed", result.usage.tokens)
