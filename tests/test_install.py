"""looprun as it is installed: away from the checkout, from a wheel and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from support.project import REPOSITORY

SOURCES = ("runner", "schemas", "specs", "pyproject.toml", "README.md", ".gitignore")


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """The working tree, with changes that are not yet committed."""
    copy = tmp_path / "source"

    def left_out(folder, names):
        at_top = Path(folder) == REPOSITORY
        return [name for name in names if name == "__pycache__" or (at_top and name not in SOURCES)]

    shutil.copytree(REPOSITORY, copy, symlinks=True, ignore=left_out)
    return copy


def install(requirement, home):
    """A new environment that borrows the dependencies of this one, and nothing else.

    A folder named in a `.pth` file does not have its own `.pth` files read, and one of those is
    what puts the checkout on this environment's path.
    """
    venv.create(home, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(home)})
    Path(packages, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    flags = ("--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed")
    run(home / "bin/python", "-m", "pip", "install", "--no-compile", *flags, requirement, cwd=home)


def assert_it_runs_a_spec(home, project):
    shutil.copytree(REPOSITORY / "examples/judged-letter", project.root, dirs_exist_ok=True)
    where = "import runner; print(runner.__file__)"
    flags = ("--model", "script/replies.yaml", "--json")

    imported = run(home / "bin/python", "-c", where, cwd=project.root)
    result = json.loads(run(home / "bin/looprun", "spec.yaml", *flags, cwd=project.root))

    assert Path(imported.strip()).is_relative_to(home)
    assert (result["status"], result["steps"]) == ("passed", 2)


def assert_it_starts_a_project(home, folder):
    folder.mkdir()
    run(home / "bin/looprun", "init", "extract-data", cwd=folder)
    (folder / "cheap.yaml").write_text("extends: [looprun:cheap, spec.yaml]\n")
    flags = ("--model", "script/replies.yaml", "--json")

    result = json.loads(run(home / "bin/looprun", "cheap.yaml", *flags, cwd=folder))

    assert (result["status"], result["changed"]) == ("passed", ["invoice.json"])


def test_a_built_wheel_holds_every_file_and_runs_a_spec(project, source, tmp_path):
    # With no flag for either, the wheel is built from the source archive, which tests both.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", cwd=source)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    wanted = {
        Path(folder, name).relative_to(source).as_posix(): Path(folder, name).read_bytes()
        for folder, _, names in os.walk(source / "runner", followlinks=True)
        for name in names
    }
    shutil.rmtree(source)

    install(wheel, tmp_path / "venv")

    with zipfile.ZipFile(wheel) as archive:
        held = {name: archive.read(name) for name in archive.namelist() if name in wanted}
    assert "runner/schemas/spec.schema.json" in held
    assert {"runner/specs/ci.yaml", "runner/specs/templates/checklist/TODO.md"} <= held.keys()
    assert held == wanted
    assert_it_starts_a_project(tmp_path / "venv", tmp_path / "new")
    assert_it_runs_a_spec(tmp_path / "venv", project)


@pytest.mark.thorough
def test_an_install_from_a_git_url_runs_a_spec(project, source, tmp_path):
    for command in (["init"], ["add", "."], ["commit", "-m", "Everything"]):
        run("git", *command, cwd=source)

    install(f"git+{source.as_uri()}", tmp_path / "venv")
    shutil.rmtree(source)

    assert_it_runs_a_spec(tmp_path / "venv", project)


def test_make_explains_a_python_that_is_too_old(tmp_path):
    old = tmp_path / "python"
    pretend = "import sys; sys.version_info = (3, 10); sys.version = '3.10.0'; exec(sys.argv[2])"
    old.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{pretend}" "$@"\n')
    old.chmod(0o755)
    command = ["make", "demo", f"PYTHON={old}", f"VENV={tmp_path / 'venv'}"]

    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)

    assert done.returncode != 0
    assert f"needs Python 3.11 or newer, and {old} is 3.10.0" in done.stderr
    assert not (tmp_path / "venv").exists()
