"""The files in deploy/, by validators that need neither an engine nor the network."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile

import click
import pathspec
import pytest
import yaml

from runner.cli import main
from support.project import REPOSITORY

DOCKERFILE, COMPOSE, MANIFESTS = (
    REPOSITORY / "deploy" / name
    for name in ("Dockerfile", "compose.yaml", "kubernetes/workers.yaml")
)
# Each file's validator, and a way to spoil the file with what the validator then says.
VALIDATORS = {
    DOCKERFILE: (["hadolint"], "USER 1000:1000", "USER root", "should not be root"),
    COMPOSE: (
        ["check-jsonschema", "--builtin-schema", "vendor.compose-spec"],
        *("stop_grace_period", "stop_grace", "stop_grace"),
    ),
    MANIFESTS: (["kubernetes-validate", "--strict"], "envFrom", "envFrum", "envFrum"),
}


def instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE.read_text(), re.M)


def parse(words):
    """As looprun would, without running the command."""
    context = click.Context(main)
    command = main.get_command(context, words[0])
    assert command, f"there is no command {words[0]}"
    command.make_context(words[0], words[1:], context)


@pytest.mark.parametrize("path", VALIDATORS, ids=lambda path: path.name)
def test_a_file_is_valid_and_would_not_be_if_spoiled(path, tmp_path):
    validator, sound, unsound, complaint = VALIDATORS[path]
    (spoiled := tmp_path / path.name).write_text(path.read_text().replace(sound, unsound))

    good, bad = (
        subprocess.run([*validator, file], capture_output=True, text=True)
        for file in (path, spoiled)
    )

    assert good.returncode == 0 and "WARN" not in good.stdout, good.stdout + good.stderr
    assert bad.returncode != 0 and complaint in bad.stdout + bad.stderr


def test_the_commands_are_ones_that_looprun_accepts():
    [deployment] = [
        it for it in yaml.safe_load_all(MANIFESTS.read_text()) if "apps" in it["apiVersion"]
    ]
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    worker = yaml.safe_load(COMPOSE.read_text())["services"]["worker"]
    manual = (REPOSITORY / "docs/fleet.md").read_text()
    typed = [shlex.split(line, comments=True) for line in re.findall("^looprun (.*)", manual, re.M)]

    assert json.loads(*instructions("ENTRYPOINT"))[-1] == "looprun" and typed
    for words in (json.loads(*instructions("CMD")), worker["command"], container["args"], *typed):
        parse(words)
    with pytest.raises(click.NoSuchOption):
        parse(["worker", "--job=4"])


def test_what_the_image_copies_makes_a_whole_wheel_and_holds_no_secret(tmp_path):
    ignored = pathspec.GitIgnoreSpec.from_lines(
        re.sub(r"^(!?)(?=\w|\*$)", r"\1/", line)  # Docker anchors every pattern.
        for line in (REPOSITORY / ".dockerignore").read_text().splitlines()
    )
    copies = (line.split()[:-1] for line in instructions("COPY") if "--from" not in line)
    for name in (name for names in copies for name in names):
        assert not ignored.match_file(name)
        if (source := REPOSITORY / name).is_dir():
            bytecode = shutil.ignore_patterns("__pycache__")
            shutil.copytree(source, tmp_path / name, symlinks=True, ignore=bytecode)
        else:
            shutil.copy(source, tmp_path)

    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)

    with zipfile.ZipFile(*tmp_path.glob("dist/*.whl")) as wheel:
        folders = {name.rpartition("/")[0] for name in wheel.namelist()}
    assert {"runner/schemas", "runner/specs", "runner/fleet/temporal"} <= folders
    assert all(map(ignored.match_file, [".env", "deploy/workers.env", ".git/config"]))
    extras = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]
    [wanted] = instructions("ARG")
    assert {*wanted.removeprefix("EXTRAS=").split(",")} <= extras["optional-dependencies"].keys()
