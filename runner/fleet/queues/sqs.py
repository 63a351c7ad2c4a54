"""An SQS queue. A claim is a message's visibility timeout."""

import json
import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from runner.fleet.queues import tasks
from runner.fleet.queues.protocol import BrokerError, Settings
from runner.spec.problems import Refusal
from runner.text import one_line

_URL = re.compile(r"(https?://[\w.:\[\]-]+)((?:/[\w.-]+)*/[\w-]+(?:\.fifo)?)", re.ASCII)
_REGION = re.compile(r"[/.](?:sqs|sqs-fips)\.([a-z0-9-]+)\.|//([a-z0-9-]+)\.queue\.")
_COUNTS = [f"ApproximateNumberOfMessages{kind}" for kind in ("", "NotVisible", "Delayed")]
_LONGEST_WAIT = 5
_MOST_ATTRIBUTES = 10
_WRONG_SET_UP = ("NonExistentQueue", "QueueDoesNotExist", "AccessDenied", "InvalidClientTokenId")
_NOT_OURS = ("MessageNotInflight", "ReceiptHandleIsInvalid", "InvalidParameterValue")


class SqsQueue:
    def __init__(self, url: str, settings: Settings) -> None:
        if not (parts := _URL.fullmatch(url)):
            raise Refusal(
                "--from is not an SQS queue's URL: write it as "
                "https://sqs.REGION.amazonaws.com/ACCOUNT/NAME, with keys in AWS's usual places"
            )
        self.url = self.identity = url
        self.name, self.dead_letters = f"the queue {url}", ""
        self.claim, self._settings = math.ceil(settings.claim), settings
        named = _REGION.search(parts[1])
        config = Config(
            connect_timeout=10,
            read_timeout=_LONGEST_WAIT + 10,
            retries={"mode": "standard", "total_max_attempts": 2},
        )
        try:
            session = boto3.Session()
            configured = os.environ.get("AWS_REGION") or session.region_name or "us-east-1"
            region = (named[1] or named[2]) if named else configured
            self.client = session.client("sqs", region, endpoint_url=parts[1], config=config)
        except (BotoCoreError, ValueError) as error:
            raise Refusal(f"{self.name} cannot be used: {error}") from error

    def open(self) -> list[str]:
        about = self._described(self.url)
        self.identity, redrive = about["QueueArn"], json.loads(about.get("RedrivePolicy") or "{}")
        name = self._settings.dead_letters or redrive.get("deadLetterTargetArn", "").split(":")[-1]
        if not name:
            raise Refusal(
                f"{self.name} has nowhere to put tasks that cannot run: give it a redrive policy, "
                "or name another queue with --dead-letters"
            )
        self.dead_letters = f"{self.url.rpartition('/')[0]}/{name}"
        if self._described(self.dead_letters)["QueueArn"] == self.identity:
            raise Refusal("--dead-letters names the queue itself: choose another")
        if (most := int(redrive.get("maxReceiveCount", 0))) and most <= self._settings.attempts:
            return [
                f"The redrive policy's maxReceiveCount is {most}, so SQS may move a task, with no "
                f"reason, before its {self._settings.attempts} attempts are over: raise it."
            ]
        return []

    def receive(self) -> "Message | None":
        asked_at = time.time()
        with self.explained():
            reply = self.client.receive_message(
                QueueUrl=self.url,
                VisibilityTimeout=self.claim,
                # The claim is reckoned from before the wait, which must leave most of it.
                WaitTimeSeconds=max(1, min(_LONGEST_WAIT, self.claim // 4)),
                MessageAttributeNames=["All"],
                AttributeNames=["MessageGroupId"],
            )
        return Message(self, reply["Messages"][0], asked_at) if reply.get("Messages") else None

    def is_empty(self) -> bool:
        with self.explained():
            counts = self.client.get_queue_attributes(QueueUrl=self.url, AttributeNames=_COUNTS)
        return not any(int(counts["Attributes"][name]) for name in _COUNTS)

    def close(self) -> None:
        self.client.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise BrokerError(
                f"{self.name} cannot be used ({one_line(str(error), 300)}): "
                "check the URL, the network and the AWS credentials"
            ) from error

    def _described(self, url: str) -> dict[str, str]:
        with self.explained():
            try:
                reply = self.client.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])
            except (ClientError, NoCredentialsError) as error:
                if isinstance(error, ClientError) and not _is_among(error, _WRONG_SET_UP):
                    raise
                fix = "check that it exists, and that the AWS credentials may use it"
                raise Refusal(f"the queue {url} cannot be used ({error}): {fix}") from error
        return dict(reply["Attributes"])


class Message:
    def __init__(self, queue: SqsQueue, raw: dict[str, Any], claimed_at: float) -> None:
        self.id: str = raw["MessageId"]
        self._queue, self._raw = queue, raw
        self._receipt = {"QueueUrl": queue.url, "ReceiptHandle": raw["ReceiptHandle"]}
        # By the wall clock, since the monotonic one stands still while a machine sleeps.
        self._ours_until = claimed_at + queue.claim

    def fields(self) -> dict[str, Any]:
        return tasks.json_object(self._raw["Body"], "the body")

    def renew(self) -> bool:
        return self._hide_for(self._queue.claim)

    def give_back(self, pause: float) -> None:
        self._hide_for(math.ceil(pause))

    def acknowledge(self) -> None:
        with self._queue.explained():
            self._queue.client.delete_message(**self._receipt)

    def copy_to_dead_letters(self, reason: str, run: str | None) -> None:
        # SQS refuses some characters, and a reason may quote anything.
        reason = re.sub("[^\n -\ud7ff]", lambda found: ascii(found[0])[1:-1], reason)
        said = {"looprun.reason": reason, **({"looprun.run": run} if run else {})}
        ours = {name: {"DataType": "String", "StringValue": text} for name, text in said.items()}
        theirs = {
            name: {
                key: value[key] for key in value.keys() & {"DataType", "StringValue", "BinaryValue"}
            }
            for name, value in self._raw.get("MessageAttributes", {}).items()
            if not name.startswith("looprun.")
        }
        with self._queue.explained():
            if len(ours | theirs) > _MOST_ATTRIBUTES or not self._send_if_it_fits(ours | theirs):
                # The task has left no room for the reason, which follows it as a message.
                self._send(self._raw["Body"], theirs, self.id)
                self._send(json.dumps({"@reason_for": self.id}), ours, f"{self.id}-reason")

    def _send_if_it_fits(self, attributes: dict[str, Any]) -> bool:
        try:
            self._send(self._raw["Body"], attributes, self.id)
        except ClientError as error:
            if not _is_among(error, ("InvalidParameterValue",)):
                raise
            return False
        return True

    def _send(self, body: str, attributes: dict[str, Any], once_for: str) -> None:
        url, group = self._queue.dead_letters, self._raw.get("Attributes", {}).get("MessageGroupId")
        order = {"MessageGroupId": group or "looprun", "MessageDeduplicationId": once_for}
        self._queue.client.send_message(
            QueueUrl=url,
            MessageBody=body,
            MessageAttributes=attributes,
            **(order if url.endswith(".fifo") else {}),
        )

    def _hide_for(self, seconds: int) -> bool:
        # SQS may honour an old receipt, and so change the claim of whoever has the message now.
        if (now := time.time()) >= self._ours_until:
            return False
        with self._queue.explained():
            try:
                self._queue.client.change_message_visibility(
                    **self._receipt, VisibilityTimeout=seconds
                )
            except ClientError as error:
                if not _is_among(error, _NOT_OURS):
                    raise
                return False
        self._ours_until = now + seconds
        return True


def _is_among(error: ClientError, codes: tuple[str, ...]) -> bool:
    return any(code in error.response.get("Error", {}).get("Code", "") for code in codes)
