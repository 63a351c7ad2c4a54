"""One check, run alone on the files as they are."""


def verdict_of(project, check, files=None, **replies):
    project.write(files or {})
    project.spec({"goal": "Do the work", "checks": [check]}, **replies)
    outcome = project.cli("check", "spec.yaml", "--json")
    (verdict,) = outcome["subgoals"]["main"]["verdicts"]
    assert outcome.code == (verdict["status"] != "pass")
    return verdict
