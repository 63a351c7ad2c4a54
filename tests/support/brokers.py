"""Redis, and moto's SQS, on loopback. Each gives queues with one interface for a test's side."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from itertools import count

from support.project import wait_for
from support.serving import InAFolder, free_port, is_listening
from support.standins import missing, require

PASSWORD = "made-up-password"
AWS = {
    "AWS_ACCESS_KEY_ID": "made-up-id",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}
# moto's own server looks through all of AWS's services for each request.
_SQS_ALONE = """
import logging, sys
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import run_simple
logging.disable()
run_simple("127.0.0.1", int(sys.argv[1]), create_backend_app("sqs"), threaded=True)
"""


class _Server(InAFolder):
    def __init__(self):
        self.port, self._numbers = free_port(), count()
        self._folder = tempfile.mkdtemp(prefix="looprun-broker-")
        self.start()

    def start(self):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        self._process = subprocess.Popen(self._command(), cwd=self._folder, **quiet)
        wait_for(self._listens)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _listens(self):
        assert self._process.poll() is None, "the broker did not start"
        return is_listening(self.port)


class Redis(_Server):
    def _command(self):
        require("redis-server")
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD]
        return ["redis-server", *place, "--save", "", "--appendonly", "yes"]

    def new_queue(self):
        return Stream(self.port, f"tasks-{next(self._numbers)}")


class Stream:
    def __init__(self, port, name):
        import redis

        self.name, self.url = name, f"redis://:{PASSWORD}@127.0.0.1:{port}/0?stream={name}"
        self.client = redis.Redis("127.0.0.1", port, password=PASSWORD, protocol=2)

    def send(self, task):
        """As flat fields, the way that a user of XADD would."""
        flat = {k: v if isinstance(v, str | bytes) else json.dumps(v) for k, v in task.items()}
        return self.client.xadd(self.name, flat).decode()

    def send_text(self, text):
        return self.send({"@json": text})

    def left(self):
        """The tasks that have not been acknowledged."""
        for group in self.client.xinfo_groups(self.name):
            unread = self.client.xrange(self.name, b"(" + group["last-delivered-id"])
            return group["pending"] + len(unread)
        return self.client.xlen(self.name)

    def dead_letters(self):
        letters = (fields for _, fields in self.client.xrange(f"{self.name}:dead"))
        return [
            {
                "text": each.get(b"@json", b"").decode(),
                "reason": each[b"@reason"].decode(),
                "run": each[b"@run"].decode() or None,
            }
            for each in letters
        ]

    def break_dead_letters(self):
        self.client.set(f"{self.name}:dead", "no stream")


class Sqs(_Server):
    def _command(self):
        if not importlib.util.find_spec("moto"):
            missing("moto is not installed")
        return [sys.executable, "-c", _SQS_ALONE, str(self.port)]

    def new_queue(self, suffix="", **attributes):
        """Also gives this process and its children made-up keys."""
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(AWS)
        if not hasattr(self, "client"):
            import boto3

            endpoint = f"http://127.0.0.1:{self.port}"
            self.client = boto3.Session().client("sqs", "us-east-1", endpoint_url=endpoint)
        return SqsQueue(self.client, f"tasks-{next(self._numbers)}", suffix, attributes)


class SqsQueue:
    def __init__(self, client, name, suffix, attributes):
        self.client, self.dead_name = client, f"{name}-dead{suffix}"
        self.dead_url = self._create(self.dead_name, attributes)
        target = self._about(self.dead_url)["QueueArn"]
        redrive = json.dumps({"deadLetterTargetArn": target, "maxReceiveCount": 1000})
        self.url = self._create(name + suffix, {**attributes, "RedrivePolicy": redrive})

    def send(self, task, **options):
        return self.send_text(json.dumps(task), **options)

    def send_text(self, text, **options):
        return self.client.send_message(QueueUrl=self.url, MessageBody=text, **options)["MessageId"]

    def left(self):
        about = self._about(self.url)
        return sum(int(about[f"ApproximateNumberOfMessages{kind}"]) for kind in ("", "NotVisible"))

    def dead_letters(self):
        options = {"MaxNumberOfMessages": 10, "MessageAttributeNames": ["All"]}
        reply = self.client.receive_message(QueueUrl=self.dead_url, **options)
        letters = []
        for message in reply.get("Messages", []):
            said = {k: v["StringValue"] for k, v in message.get("MessageAttributes", {}).items()}
            ours = {key: said.pop(f"looprun.{key}", None) for key in ("reason", "run")}
            letters.append({"text": message["Body"], **ours, **said})
        return letters

    def break_dead_letters(self):
        self.client.delete_queue(QueueUrl=self.dead_url)

    def _create(self, name, attributes):
        return self.client.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]

    def _about(self, url):
        return self.client.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]


BROKERS = {"redis": Redis, "sqs": Sqs}


def as_a_fleet(queue, claim):
    """What `chaos.endure` needs, to try `consume` on this queue."""
    flags = ["--from", queue.url, "-j", "2", "--claim", claim, "--pause", "1s"]
    return {
        "enqueue": lambda spec, tasks: [queue.send(task) for task in tasks],
        "worker": lambda spec: [sys.executable, "-m", "runner", "consume", spec, *flags],
        "is_drained": lambda: queue.left() == 0,
    }
