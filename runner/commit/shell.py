"""`shell`: a command that delivers the work."""

from runner.commit.base import Job, Outcome
from runner.spec.model import ShellCommit
from runner.text import head_and_tail


def deliver(commit: ShellCommit, job: Job) -> Outcome:
    workspace = job.runtime.workspace
    env = {"LOOPRUN_ORIGINAL": str(workspace.original)}
    printed = job.run(commit.command, f"The command of `{job.key}`", cwd=workspace.root, env=env)
    output = head_and_tail(job.runtime.recorder.redact(printed), 1_000)
    return {"kind": "shell", "summary": f"by the command of {job.key}", "output": output}
