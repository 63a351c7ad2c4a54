"""The git repository around the original workspace."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from runner.commit.base import Job, refusal

# Set when looprun is itself started from a git hook, where they would redirect every command.
_REDIRECTIONS = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_CEILING_DIRECTORIES")
# Kept with the branches' tips, under a name that no branch can have.
_PREFIX = ":prefix"


class Repository:
    def __init__(self, job: Job) -> None:
        self.job = job

    def git(
        self,
        *words: str,
        cwd: Path | None = None,
        stdin: str | bytes = "",
        also_fine: Sequence[int] = (),
    ) -> str:
        unset = (word for name in _REDIRECTIONS for word in ("-u", name))
        verb = next(word for word in words if word[0] != "-" and "=" not in word)
        command = ("env", *unset, "git", *words)
        return self.job.run(command, f"`git {verb}`", cwd=cwd, stdin=stdin, also_fine=also_fine)

    def on_paths(self, *words: str, paths: Sequence[str], cwd: Path | None = None) -> None:
        if not paths:
            return  # To git, no path means every path.
        listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
        names = b"\0".join(map(os.fsencode, paths))
        self.git("--literal-pathspecs", *words, *listed, cwd=cwd, stdin=names)

    @cached_property
    def prefix(self) -> str:
        """The way from the repository's top to the workspace."""
        return self.git("rev-parse", "--show-prefix")

    def tip(self, revision: str, cwd: Path | None = None) -> str:
        """Empty if there is no such thing."""
        return self.git("rev-parse", "--verify", "--quiet", revision, cwd=cwd, also_fine=[1])

    def contains(self, branch: str, commit: str) -> bool:
        tip = self.tip(f"refs/heads/{branch}")
        known = tip and self.tip(f"{commit}^{{commit}}")
        return bool(known) and self.git("merge-base", tip, commit, also_fine=[1]) == commit

    def is_checked_out_here(self, branch: str) -> bool:
        ref = f"refs/heads/{branch}"
        if self.git("symbolic-ref", "--quiet", "HEAD", also_fine=[1]) == ref:
            return True
        if f"branch {ref}" in self.git("worktree", "list", "--porcelain").splitlines():
            raise refusal(f"The branch {branch} is checked out in another worktree: name another.")
        return False

    def require_name(self, branch: str) -> None:
        spelt = self.git("check-ref-format", "--normalize", f"refs/heads/{branch}", also_fine=[1])
        if spelt != f"refs/heads/{branch}" or branch.startswith("-") or branch == "HEAD":
            raise refusal(f"`{branch}` cannot name a git branch: leave out spaces and ~^:?*[")

    def require_remote(self, remote: str) -> None:
        is_address = "/" in remote or ":" in remote
        if not is_address and remote not in self.git("remote").splitlines():
            raise refusal(f"The repository has no remote `{remote}`: add it with `git remote add`.")

    def at_the_start(self) -> dict[str, str]:
        """Where the branches and HEAD stood. For a commit that `--set` added, that is now."""
        tips = self.job.runtime.state.files.branches or self.survey([])
        # Git would obey the hooks and settings of a repository that the maker has made.
        if tips[_PREFIX] != self.prefix:
            raise refusal(
                f"{self.job.runtime.workspace.original} is in another repository than when the "
                "run began: remove the `.git` that has appeared."
            )
        return tips

    def survey(self, branches: list[str]) -> dict[str, str]:
        if not self.git("rev-parse", "--verify", "--quiet", "HEAD", also_fine=[1, 128]):
            raise refusal(
                f"The spec commits with git, and {self.job.runtime.workspace.original} is in no "
                "repository that has a commit: run `git init` and make a first commit."
            )
        self.git("var", "GIT_COMMITTER_IDENT")
        for branch in branches:
            self.require_name(branch)
        listed = self.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        tips = dict(line.split(" ") for line in listed.split("\n") if line)
        return tips | {"HEAD": self.tip("HEAD"), _PREFIX: self.prefix}
