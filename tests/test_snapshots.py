"""Any tree comes back from a snapshot as it was, and no change gets past a scan."""

import os
import random
import shutil
import stat
import subprocess
import time
import tracemalloc
from collections import Counter

import pytest

from runner.journal.store import Journal
from runner.workspace import scanner, snapshots, tree
from runner.workspace.ignore import IgnoreRules
from runner.workspace.scope import Scope
from support.project import wait_for, write

NAMES = ["a", "b", "a b", "-rf", "é", "two\nlines", "*", 'q"\\', os.fsdecode(b"caf\xe9"), "n" * 255]
CONTENTS = [b"", b"one\r\ntwo\r\n", b"one\ntwo", b"\xef\xbb\xbfmark", b"\0\xff\xfe", b"\r"]


@pytest.fixture
def blobs(project):
    spec = {"goal": "Go", "checks": [{"shell": "test -e a"}]}
    run = project.run(spec, maker=[write("a", ""), "Done."])["run"]
    with Journal() as journal:
        yield journal.blobs(run)


@pytest.fixture
def root(project):
    (project.base / "tree").mkdir()
    return project.base / "tree"


def scanner_of(project, root, blobs):
    return scanner.Scanner(root, Scope(IgnoreRules.read(root, project.home, 999), ()), blobs)


def picture(root):
    found = {}
    for folder, subfolders, names in os.walk(root):
        for path in (root / folder / name for name in subfolders + names):
            if path.is_symlink():
                found[path] = "link", os.readlink(path)
            elif path.is_dir():
                found[path] = "folder", path.stat().st_mode
            else:
                found[path] = "file", path.stat().st_mode, path.read_bytes()
    return found


def stir(rng, root, outside):
    for _ in range(rng.randint(1, 10)):
        now = picture(root)
        folders = [root, *sorted(path for path in now if now[path][0] == "folder")]
        fresh = rng.choice(folders[:4]) / rng.choice(NAMES)
        path = rng.choice(sorted(now)) if now and rng.random() < 0.4 else fresh
        move = rng.choice(["file", "file", "folder", "folder", "link", "remove", "mode"])
        was = now.get(path, [None])[0]
        if move == "mode":
            if was in ("file", "folder"):
                path.chmod(stat.S_IRWXU | rng.randrange(0o100))
            continue
        if was:
            shutil.rmtree(path) if was == "folder" else path.unlink()
        if move == "file":
            path.write_bytes(rng.choice(CONTENTS))
            path.chmod(rng.choice([0o644, 0o755, 0o400, 0o600]))
        elif move == "folder":
            path.mkdir()
        elif move == "link":
            path.symlink_to(rng.choice([outside, outside / "a", ".", *NAMES]))


def test_any_tree_comes_back_byte_for_byte_from_any_other(project, root, blobs):
    rng, swaps, outside = random.Random(1), Counter(), project.root
    untouched, watcher = picture(outside), scanner_of(project, root, blobs)
    entries, history = {}, []
    for _ in range(120):
        stir(rng, root, outside)
        entries = {path: entry for path, entry in (entries | watcher.scan()).items() if entry}
        history.append((snapshots.store(entries, blobs), picture(root)))
        if rng.random() < 0.5:
            continue
        (digest, then), now = rng.choice(history), picture(root)
        swaps.update((now[path][0], then[path][0]) for path in now.keys() & then.keys())

        targets = dict.fromkeys(entries) | snapshots.fetch(digest, blobs)
        tree.write_entries(root, tree.with_obstacles(root, targets), blobs)

        assert picture(root) == then
    assert len(swaps) == 9, "each of file, folder and link took the place of each"
    assert picture(outside) == untouched


@pytest.mark.parametrize("settled", [False, True], ids=["at once", "once it is cached"])
def test_a_change_that_keeps_size_and_time_is_seen(project, root, blobs, settled):
    (root / "deep").mkdir()
    file = root / "deep/file"
    file.write_text("00")
    first, watcher = file.stat(), scanner_of(project, root, blobs)
    for number in range(1, 4 if settled else 60):
        if settled:
            wait_for(lambda: scanner._has_settled(file.stat().st_ctime_ns, time.time_ns()))
        watcher.scan()
        file.write_text(f"{number:02}")
        os.utime(file, ns=(first.st_atime_ns, first.st_mtime_ns))

        assert blobs.get(watcher.scan()["deep/file"].digest) == b"%02d" % number


def test_a_file_of_many_chunks_is_stored_and_written_without_being_held_whole(project, root, blobs):
    with (root / "large").open("wb") as file:
        file.seek(24_000_000)
        file.write(b"end")

    tracemalloc.start()
    entries = scanner_of(project, root, blobs).scan()
    tree.write_entries(project.root, entries, blobs)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < 8_000_000
    assert (project.root / "large").read_bytes() == bytes(24_000_000) + b"end"


def test_what_is_tracked_is_what_git_would_add(project, blobs):
    project.write(
        {
            ".gitignore": (
                "*.log\r\n!keep.log\n/top\nbuild/\ndata/*\n!data/in/\n\\#odd\ndocs/**/x\n"
            ),
            "sub/.gitignore": "!*.log\n/only\n",
            "data/in/.gitignore": "*.tmp\n",
            "only-x/.gitignore": "*\n!*/\n!x\n",
            "within/.gitignore": "a/**\n!a/top\n**/b/*/\nd/**/\n",
        }
    )
    names = ("a.log", "keep.log", "top", "only", "build/keep.log", "#odd", "x", "b.tmp", "private")
    folders = ("", "sub/", "sub/more/", "data/", "data/in/", "data/out/", "docs/a/")
    folders += ("only-x/", "only-x/a/b/", "within/a/", "within/a/c/", "within/b/", "within/b/c/")
    folders += ("within/d/", "within/d/e/")
    project.write({folder + name: "" for folder in folders for name in names})
    subprocess.run(["git", "init", "-q"], check=True)
    project.write({".git/info/exclude": "private\n"})

    for root in (project.root, project.root / "sub"):
        listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=root)
        entries = scanner_of(project, root, blobs).scan()

        tracked = {path for path, entry in entries.items() if tree.has_content(entry)}
        assert tracked == set(listed.decode().splitlines())
