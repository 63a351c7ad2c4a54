"""The two examples about handoffs, on a copy, as their comments say to run them."""

import shutil

from support.project import REPOSITORY


def run_example(project, name, *flags):
    shutil.copytree(REPOSITORY / "examples" / name, project.root, dirs_exist_ok=True)
    return project.cli("spec.yaml", "--model", "script/replies.yaml", "--json", *flags)


def test_nothing_is_deleted_until_a_person_approves_that_very_command(project):
    def exports():
        return sorted(path.stem[-7:] for path in (project.root / "exports").iterdir())

    too_much = run_example(project, "approve-deletion")
    assert "2024-03" in too_much["handoff"]["args"]["command"]
    assert project.cli("reject", "last", "--json").ending == (3, "waiting", "before_tool")
    assert exports() == ["2023-11", "2024-03", "2025-06"]

    assert project.cli("approve", "last").code == 0
    assert exports() == ["2024-03", "2025-06"]


def test_the_strong_model_is_called_only_once_the_cheap_one_is_stuck(project):
    strong = "handoff.0.model=script/strong-replies.yaml"

    outcome = run_example(project, "escalate", "--set", strong)

    scripts = [event["model"].rpartition("/")[2] for event in project.events("call_started")]
    assert outcome.ending == (0, "passed", "checks")
    assert scripts == ["replies.yaml", "replies.yaml", "strong-replies.yaml"]
    assert "Not met: hiring is neither first nor last." in project.prompts()[2]
