"""Sandboxes: each turns a command line into one that runs confined."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from runner.spec.model import WorkspaceSpec
from runner.spec.problems import Refusal
from runner.text import one_line

_PRIVATE = ("/home", "/root", "/Users", "/mnt", "/media", "/tmp", "/var/tmp", "/run")
_PROBE_SECONDS = 60
_FIXES = {
    "bubblewrap": "install it (`apt install bubblewrap`; Linux only) and allow user namespaces",
    "docker": "install Docker and start its engine",
}


@dataclass(frozen=True)
class Layout:
    """What a confined command gets."""

    root: Path  # The one place that it may write to.
    network: bool
    readable: tuple[Path, ...]
    private: tuple[Path, ...]  # looprun's state, and the original of an isolated copy.
    masked: tuple[Path, ...]

    def frozen(self) -> list[Path]:
        # A hook or a setting planted there would run outside the sandbox, at the next git command.
        return [path for path in [self.root / ".git"] if path.exists()]

    def covered(self) -> list[Path]:
        """What would show although it must not, once the workspace is mounted."""
        return [*(path for path in self.private if self.root in path.parents), *self.masked]

    def pinned(self) -> list[Path]:
        """The folders above a masked file. As mount points, they cannot be renamed to unmask it."""
        above = {folder for path in self.covered() for folder in path.parents}
        return sorted(folder for folder in above if self.root in folder.parents)


class Sandbox(Protocol):
    def wrap(self, argv: list[str], layout: Layout, passed: Mapping[str, str]) -> list[str]:
        """`passed` has the variables that looprun and the spec add to the environment."""

    def clean_up(self) -> None:
        """End what ending the command's own process does not."""


class Bubblewrap:
    def wrap(self, argv: list[str], layout: Layout, passed: Mapping[str, str]) -> list[str]:
        line = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        line += ["--share-net"] if layout.network else []
        line += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        emptied = _folders([*map(Path, _PRIVATE), Path.home(), *layout.private])
        line += _each("--tmpfs", emptied)
        search_path = passed.get("PATH", os.environ.get("PATH", ""))
        tools = {
            *_toolchains(search_path, layout.root, emptied),
            Path("/etc/resolv.conf").resolve(),
        }
        shown = (path for path in sorted(tools) if _may_show(path, emptied))
        line += _each("--ro-bind-try", shown, twice=True)
        line += _each("--bind", [layout.root, *layout.pinned()], twice=True)
        line += _each("--ro-bind", layout.frozen(), twice=True)
        for path in layout.covered():
            line += (
                ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
            )
        line += _each("--ro-bind-try", layout.readable, twice=True)
        return [*line, "--setenv", "TMPDIR", "/tmp", "--chdir", str(layout.root), "--", *argv]

    def clean_up(self) -> None:
        pass


@dataclass(frozen=True)
class Docker:
    image: str
    label: str

    def wrap(self, argv: list[str], layout: Layout, passed: Mapping[str, str]) -> list[str]:
        line = ["docker", "run", "--rm", "--interactive", "--init", "--label", self.label]
        line += ["--cap-drop", "ALL", "--security-opt", "no-new-privileges"]
        line += [] if layout.network else ["--network", "none"]
        line += ["--user", f"{os.getuid()}:{os.getgid()}", "--workdir", str(layout.root)]
        for path in (layout.root, *layout.pinned()):
            line += ["--volume", f"{path}:{path}"]
        for path in (*layout.readable, *(p for p in layout.frozen() if p not in layout.masked)):
            line += ["--volume", f"{path}:{path}:ro"]
        for path in layout.covered():
            if layout.root in path.parents:
                mask = (
                    ["--tmpfs", str(path)]
                    if path.is_dir()
                    else ["--volume", f"{os.devnull}:{path}:ro"]
                )
                line += mask
        # By name alone, so that no value shows in the list of processes.
        line += ["--env", "HOME=/tmp", *(word for name in passed for word in ("--env", name))]
        return [*line, "--entrypoint", argv[0], self.image, *argv[1:]]

    def clean_up(self) -> None:
        listed = _quietly(["docker", "ps", "--quiet", "--filter", f"label={self.label}"])
        if containers := listed.stdout.split():
            _quietly(["docker", "rm", "--force", *containers])


def choose(settings: WorkspaceSpec, owner: str) -> Sandbox | None:
    if settings.sandbox == "docker":
        return Docker(settings.image, label=f"looprun.owner={owner}")
    return Bubblewrap() if settings.sandbox == "bubblewrap" else None


def trouble(kind: str) -> str | None:
    """Why this kind of sandbox cannot be used here, and the fix."""
    probe = ["docker", "info"]
    if kind == "bubblewrap":
        probe = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    if not shutil.which(probe[0]):
        return f"`{probe[0]}` was not found: {_FIXES[kind]}"
    try:
        tried = _quietly(probe)
    except subprocess.TimeoutExpired:
        return f"`{probe[0]}` does not answer: {_FIXES[kind]}"
    return (
        f"it does not work ({one_line(tried.stderr, 200)}): {_FIXES[kind]}"
        if tried.returncode
        else None
    )


def require(settings: WorkspaceSpec) -> None:
    if settings.sandbox != "none" and (why := trouble(settings.sandbox)):
        raise Refusal(f"the spec asks for the {settings.sandbox} sandbox, and {why}")
    # Otherwise every check would fail for want of it, and a model be paid to mend that.
    image = settings.image
    if settings.sandbox == "docker" and _quietly(["docker", "image", "inspect", image]).returncode:
        raise Refusal(f"the spec's sandbox needs the image {image}: run `docker pull {image}`")


def _quietly(argv: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        argv,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=_PROBE_SECONDS,
    )


def _each(flag: str, paths: Iterable[Path], *, twice: bool = False) -> list[str]:
    return [word for path in paths for word in (flag, *[str(path)] * (1 + twice))]


def _folders(paths: Iterable[Path]) -> list[Path]:
    return sorted({path.resolve() for path in paths if os.path.isdir(path)} - {Path("/")})


def _may_show(path: Path, emptied: list[Path]) -> bool:
    """Whether it lies in an emptied folder, and would not bring a whole one back."""
    real = Path(os.path.realpath(path))
    gives_away = any(folder.is_relative_to(real) for folder in emptied)
    return not gives_away and any(folder in path.parents for folder in emptied)


def _toolchains(search_path: str, root: Path, emptied: list[Path]) -> Iterator[Path]:
    """Programs are often installed in a home folder. They stay readable, and nothing else there."""
    home = Path.home()
    yield from (Path(sys.base_prefix), home / ".rustup", home / ".local/lib")
    on_path = [Path(entry) for entry in search_path.split(os.pathsep) if os.path.isabs(entry)]
    # The maker can plant links in the workspace, so one there is followed only to a real Python.
    theirs = [path for path in on_path if root in (*path.parents, *path.resolve().parents, path)]
    folders = {path for path in on_path if path not in theirs and os.path.isdir(path)}
    for folder in [path for path in folders if _may_show(path, emptied)]:
        # As pipx, uv and npm install programs.
        programs = (Path(os.path.realpath(link)) for link in folder.glob("*") if link.is_symlink())
        for program in filter(os.path.isfile, programs):
            yield program
            folders |= {program.parent} if program.parent.name == "bin" else set()
    for folder in folders:
        yield from (folder, folder.resolve())
        installed = folder.name == "shims" or os.path.isdir(folder.parent / "lib")
        if installed and folder.parent != home / ".local":
            yield folder.parent
    for folder in (*folders, *theirs, root / ".venv/bin", root / "venv/bin"):
        prefix = Path(os.path.realpath(folder / "python3")).parent.parent
        if root not in prefix.parents and any(prefix.glob("lib/python3*/os.py")):
            yield from (prefix / "bin", prefix / "lib")
