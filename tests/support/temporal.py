"""Temporal's own development server, on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from click.testing import CliRunner

from runner.cli import main
from support.project import LOOPRUN, wait_for
from support.serving import InAFolder, free_port, is_listening
from support.standins import require


class Temporal(InAFolder):
    def __init__(self):
        require("temporal")
        self._program = shutil.which("temporal")
        self._folder = Path(tempfile.mkdtemp(prefix="looprun-temporal-"))
        self._port, self._metrics_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self._port}"
        self.environment = {
            "TEMPORAL_ADDRESS": self.address,
            "TEMPORAL_CONFIG_FILE": os.devnull,  # Not the developer's profiles.
            "TEMPORAL_VERSION_CHECK_DISABLED": "1",
        }
        self.start()

    def start(self):
        command = [self._program, "server", "start-dev", "--headless", "--ip=127.0.0.1"]
        command += [f"--port={self._port}", f"--metrics-port={self._metrics_port}"]
        command += ["--db-filename=db", "--sqlite-pragma=synchronous=off"]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                command, cwd=self._folder, env=self._own_environment(), stdout=log, stderr=log
            )
        self.pid = self._process.pid
        wait_for(self._is_ready)

    def stop(self):
        """As a crash would."""
        self._process.kill()
        self._process.wait()

    def cli(self, *words):
        command = [self._program, *words, "--address", self.address, "--output", "json"]
        done = subprocess.run(command, env=self._own_environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "null")

    def is_open(self, workflow):
        found = self.cli("workflow", "describe", "--workflow-id", workflow)
        return found["workflowExecutionInfo"]["status"] == "WORKFLOW_EXECUTION_STATUS_RUNNING"

    def metrics(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self._metrics_port}/metrics") as reply:
            return reply.read().decode()

    def _own_environment(self):
        return self.environment | {"HOME": str(self._folder)}

    def _is_ready(self):
        log = (self._folder / "log").read_text()
        assert self._process.poll() is None, log
        if not is_listening(self._port):
            return False
        asked = [self._program, "operator", "namespace", "describe", "--address", self.address]
        asked += ["--namespace", "default"]
        return not subprocess.run(
            asked, env=self._own_environment(), capture_output=True
        ).returncode


def in_chaos(base, *flags):
    """What `chaos.endure` needs to know of Temporal's workers."""

    def enqueue(spec, inputs):
        for each in inputs:
            given = [f"--input={name}={json.dumps(value)}" for name, value in each.items()]
            submitted = CliRunner().invoke(main, ["submit", str(spec), *given])
            assert submitted.exit_code == 0, submitted.output

    def worker(spec):
        return ["sh", "-c", 'echo starting; exec "$@"', "sh", *LOOPRUN, "worker", *flags]

    def all_have_started():
        """SIGTERM would end one that Python is still loading, before it can exit 0."""
        logs = (path.read_text() for path in base.glob("worker-*.log"))
        return all("worker: taking" in log.rpartition("starting\n")[2] for log in logs)

    return {"enqueue": enqueue, "worker": worker, "is_drained": all_have_started}
