"""Of a hidden check, the maker learns only that it failed."""

import pytest

from runner.models.scripted import ScriptedModel
from support.project import call, write

SECRET = "zebra"
FILES = {"held/a.sh": f"echo {SECRET}; false", "held/a.json": f'"{SECRET}"', "out.json": "0"}
CHECKS = [
    {"shell": f"echo {SECRET}; false"},
    {"shell": "sh held/a.sh", "name": SECRET},
    {"shell": f"""echo '{{"passed": false, "missing": ["{SECRET}"]}}'"""},
    {"match": SECRET, "file": "out.json"},
    {"equals": "held/a.json", "file": "out.json"},
    {"schema": {"const": SECRET}, "file": "out.json"},
    {"judge": f"It names a {SECRET}.", "files": ["out.json"]},
]


@pytest.fixture
def told(monkeypatch):
    seen, complete = [], ScriptedModel.complete

    def listening(model, attempt):
        if attempt.role != "judge":
            seen.extend(message.text for message in attempt.request.messages)
        return complete(model, attempt)

    monkeypatch.setattr(ScriptedModel, "complete", listening)
    return seen


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: next(iter(check)))
def test_its_text_name_and_output_reach_no_prompt_and_no_handoff(project, told, check):
    project.write(FILES)
    spec = {"goal": "Name the animal", "checks": [{**check, "hidden": True}]}
    maker = [reply for n in range(1, 9) for reply in (write("out.json", str(n)), "Done.")]

    outcome = project.run(spec, maker=maker, judge=[{"passed": False, "reason": SECRET}] * 8)

    assert outcome["handoff"]
    assert "hidden check" in project.prompts()[1]
    assert SECRET not in "".join(told) + str(outcome["handoff"])


def test_the_makers_tools_show_neither_the_spec_nor_the_files_of_a_hidden_check(project, told):
    project.write(FILES)
    checks = [{**check, "hidden": True} for check in CHECKS[:5]]
    spec = {"goal": "Name the animal", "checks": checks, "budget": {"steps": 1}}
    reads = [call("read", path=name) for name in ("spec.yaml", "held/a.sh", "held/a.json")]

    project.run(spec, maker=[*reads, call("search", pattern="z.bra|^0"), "Done."])

    assert "out.json" in project.tool_results()[3]
    assert SECRET not in "".join(told)


def test_a_hidden_check_catches_code_that_special_cases_the_visible_one(project):
    visible = {"shell": "test $(sh double.sh 2) = 4"}
    held_out = {"shell": "test $(sh double.sh 7) = 14", "hidden": True}
    spec = {"goal": "Write double.sh", "checks": [visible, held_out]}
    maker = [write("double.sh", "echo 4"), "Done.", write("double.sh", "echo $(($1 * 2))"), "Done."]

    outcome = project.run(spec, maker=maker)

    assert (outcome["status"], outcome["steps"]) == ("passed", 2)
