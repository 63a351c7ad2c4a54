"""Docker's command line against a stand-in, and the refusal of a sandbox that is missing."""

import os

import pytest

from support.project import call, shell, write
from support.standins import StandIn, only_on_path, repository, values

# Read on import, because a test's own environment has no LOOPRUN_ variables.
REAL_IMAGE = os.environ.get("LOOPRUN_TEST_IMAGE")
DOCKER = {"docker": "an-image"}
UNCONFINED = """
if args[0] == "run":
    _, program, image, *rest = args[args.index("--entrypoint") :]
    os.execv(program, [program, *rest])
if args[0] == "ps" and any("sleep 600" in call for call in earlier):
    print("c0ffee")
"""


def spec(sandbox, **workspace):
    checks = [{"shell": "test -f done"}]
    return {"goal": "Finish", "checks": checks, "workspace": {"sandbox": sandbox, **workspace}}


@pytest.mark.parametrize("network", [False, True])
def test_a_container_gets_the_workspace_and_little_else(project, network):
    docker, root = StandIn(project, "docker", UNCONFINED), project.root
    repository(project, {"answers.txt": "41"})
    whole = spec(DOCKER, network=network, hide=["answers.txt"], env={"TOKEN": "a-value"})

    assert project.run(whole, maker=[shell("touch done"), "Done."]).code == 0

    *_, maker, check = docker.calls("run")
    assert maker["args"][-5:] == ["--entrypoint", "/bin/sh", "an-image", "-c", "touch done"]
    for each in (maker, check):
        assert values(each, "--network") == ([] if network else ["none"])
        assert values(each, "--user") == [f"{os.getuid()}:{os.getgid()}"]
        assert [v for v in values(each, "--volume") if v[-3:] != ":ro"] == [f"{root}:{root}"]
        assert "TOKEN" in values(each, "--env")
        assert "a-value" not in str(each)
    mask = f"/dev/null:{root}/answers.txt:ro"
    assert (mask in maker["args"], mask in check["args"]) == (True, False)
    assert values(maker, "--tmpfs") == [f"{root}/.git"]
    assert f"{root}/.git:{root}/.git:ro" in check["args"]


def test_a_container_that_times_out_is_removed(project):
    docker = StandIn(project, "docker", UNCONFINED)
    maker = [call("shell", command="sleep 600", timeout=1), write("done", ""), "Done."]

    project.run(spec(DOCKER), maker=maker)

    [label] = values(docker.calls("run")[-1], "--label")
    assert values(docker.calls("ps")[-1], "--filter") == [f"label={label}"]
    assert docker.calls("rm", "--force", "c0ffee")


@pytest.mark.parametrize("command", [("spec.yaml",), ("check", "spec.yaml")])
@pytest.mark.parametrize(
    ("sandbox", "stand_in", "fix"),
    [
        ("bubblewrap", None, "apt install bubblewrap"),
        ("bubblewrap", ("bwrap", "sys.exit('No permission')"), "No permission"),
        (DOCKER, None, "install Docker"),
        (DOCKER, ("docker", "sys.exit('No engine')"), "start its engine"),
        (DOCKER, ("docker", "sys.exit(args[0] == 'image')"), "docker pull an-image"),
    ],
)
def test_a_missing_sandbox_is_refused_before_anything_runs(
    project, command, sandbox, stand_in, fix
):
    only_on_path(project)
    if stand_in:
        StandIn(project, *stand_in)
    project.spec(spec(sandbox, setup=": > ran"), maker=["Unused."])

    outcome = project.cli(*command)

    assert outcome.code == 2
    assert fix in " ".join(outcome.stderr.split())
    assert not project.exists("ran")


def test_a_real_container_confines_the_maker(project):
    project.write({"answers.txt": "the-answer", "../outside.txt": "the-answer"})
    look = shell("cat answers.txt ../outside.txt; touch ../made; touch done")

    outcome = project.run(spec({"docker": REAL_IMAGE}, hide=["answers.txt"]), maker=[look, "Done."])

    assert outcome.code == 0
    assert "the-answer" not in project.tool_results()[0]
    assert not project.exists("../made")


# It needs a Docker engine, so it is collected only when LOOPRUN_TEST_IMAGE names an image.
test_a_real_container_confines_the_maker.__test__ = bool(REAL_IMAGE)
