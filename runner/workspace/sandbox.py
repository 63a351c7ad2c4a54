"""Sandboxes: each turns a command line into one that runs confined."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from runner.core.text import one_line
from runner.spec.model import WorkspaceSpec
from runner.spec.problems import Refusal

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

    def pinned(self) -> list[Path]:
        """The folders above a masked file. As mount points, they cannot be renamed to unmask it."""
        return sorted({p for path in self.masked for p in path.parents if self.root in p.parents})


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
        emptied = _folders([*map(Path, _PRIVATE), Path.home()])
        line += _each("--tmpfs", emptied)
        search_path = passed.get("PATH", os.environ.get("PATH", ""))
        tools = [
            *_toolchains(search_path, layout.root, emptied),
            Path("/etc/resolv.conf").resolve(),
        ]
        hidden_tools = (path for path in tools if any(folder in path.parents for folder in emptied))
        line += _each("--ro-bind-try", sorted(set(hidden_tools)), twice=True)
        line += _each("--tmpfs", _folders(layout.private))
        line += _each("--ro-bind-try", layout.readable, twice=True)
        line += _each("--bind", [layout.root, *layout.pinned()], twice=True)
        line += _each("--ro-bind", layout.frozen(), twice=True)
        for path in layout.masked:
            line += (
                ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
            )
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
        for path in (*layout.readable, *layout.frozen()):
            line += ["--volume", f"{path}:{path}:ro"]
        for path in (*layout.private, *layout.masked):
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


def _toolchains(search_path: str, root: Path, emptied: list[Path]) -> Iterator[Path]:
    """Programs are often installed in a home folder. They stay readable, and nothing else there."""
    home = Path.home()
    yield from (Path(sys.base_prefix), home / ".rustup", home / ".local/lib")
    folders = [Path(entry) for entry in search_path.split(os.pathsep) if os.path.isabs(entry)]
    for folder in (*folders, root / ".venv/bin", root / "venv/bin"):
        for place in (folder, Path(os.path.realpath(folder / "python3")).parent):
            yield place
            installed = place.name == "shims" or os.path.isdir(place.parent / "lib")
            if installed and place.parent not in (*emptied, home / ".local"):
                yield place.parent
