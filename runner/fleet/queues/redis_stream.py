"""A Redis stream, read through a consumer group. A claim is a pending entry that is not idle."""

import os
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis

from runner.fleet.queues import tasks
from runner.fleet.queues.protocol import BrokerError, Settings, Unrunnable
from runner.spec.inputs import Typed
from runner.spec.problems import Refusal
from runner.text import one_line

_JSON = "@json"
# What a dead letter gains. A task may have them, so that a dead letter can be sent again as it is.
_REASON, _RUN, _ENTRY = b"@reason", b"@run", b"@entry"
_TLS_OPTIONS = {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}
_WAIT_MILLISECONDS = 500
_SOCKET_SECONDS = 10
_FORGET_AFTER_MILLISECONDS = 3_600_000
# XCLAIM alone would take the entry from whoever has it now.
_SET_IDLE_IF_OURS = """
local group, consumer, id, idle = unpack(ARGV)
if #redis.call('XPENDING', KEYS[1], group, id, id, 1, consumer) == 0 then return 0 end
return #redis.call('XCLAIM', KEYS[1], group, consumer, 0, id, 'IDLE', idle, 'JUSTID')"""
# A consumer's pending entries would be deleted with it.
_FORGET_IF_EMPTY_HANDED = """
if #redis.call('XPENDING', KEYS[1], ARGV[1], '-', '+', 1, ARGV[2]) > 0 then return 0 end
return redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], ARGV[2])"""


class RedisStream:
    def __init__(self, url: str, settings: Settings) -> None:
        server, self.stream, self.group = _parts(url)
        self.dead_letters = settings.dead_letters or f"{self.stream}:dead"
        if self.dead_letters == self.stream:
            raise Refusal("--dead-letters names the stream itself: choose another")
        self.claim = round(settings.claim * 1000)
        self.consumer = f"looprun-{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _SOCKET_SECONDS)
        self.client: Any = redis.Redis.from_url(server, protocol=2, **timeouts)
        parts = urlsplit(server)
        place, database = parts.netloc.rpartition("@")[2], int(parts.path.strip("/") or 0)
        self.name = f"the stream {self.stream} at {parts.scheme}://{place}/{database}"
        self.identity = repr((database, self.stream, self.group))

    def open(self) -> list[str]:
        with self.explained():
            try:
                for key in (self.stream, self.dead_letters):
                    if (kind := self.client.type(key).decode()) not in ("stream", "none"):
                        raise Refusal(f"the Redis key {key} holds a {kind}: name a stream")
                self._make_group()
            except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
                fix = "check the URL's user and password"
                raise Refusal(f"{self.name} cannot be used ({error}): {fix}") from None
            for other in self.client.xinfo_consumers(self.stream, self.group):
                is_gone = other["idle"] > _FORGET_AFTER_MILLISECONDS
                if is_gone and other["name"].startswith(b"looprun-"):
                    self.client.eval(
                        _FORGET_IF_EMPTY_HANDED, 1, self.stream, self.group, other["name"]
                    )
        return []

    def receive(self) -> "Entry | None":
        with self.explained():
            try:
                entries = self._abandoned() or self._new()
            except redis.ResponseError as error:
                if not str(error).startswith("NOGROUP"):
                    raise
                self._make_group()  # The server has started afresh, or the stream was deleted.
                return None
        return Entry(self, entries[0][0].decode(), entries[0][1]) if entries else None

    def is_empty(self) -> bool:
        with self.explained():
            for group in self.client.xinfo_groups(self.stream):
                if group["name"] == self.group.encode():
                    unread = self.client.xrange(
                        self.stream, b"(" + group["last-delivered-id"], count=1
                    )
                    return not group["pending"] and not unread
        return False

    def close(self) -> None:
        self.client.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            raise BrokerError(
                f"{self.name} cannot be used ({one_line(str(error), 300)}): "
                "check that the server is up, and that the URL is right"
            ) from error

    def _make_group(self) -> None:
        try:
            self.client.xgroup_create(self.stream, self.group, id="0", mkstream=True)
        except redis.ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise

    def _abandoned(self) -> list[Any]:
        # XAUTOCLAIM looks at ten entries a call, and a large fleet holds thousands.
        for idle in self.client.xpending_range(
            self.stream, self.group, "-", "+", 1, idle=self.claim
        ):
            wanted = [idle["message_id"]]
            claimed = self.client.xclaim(self.stream, self.group, self.consumer, self.claim, wanted)
            if claimed and not claimed[0][1]:
                # Before version 7, Redis keeps an entry pending after it has been deleted.
                self.client.xack(self.stream, self.group, *wanted)
                return []
            return list(claimed)
        return []

    def _new(self) -> list[Any]:
        streams = self.client.xreadgroup(
            self.group, self.consumer, {self.stream: ">"}, count=1, block=_WAIT_MILLISECONDS
        )
        return list(streams[0][1]) if streams else []


@dataclass
class Entry:
    queue: RedisStream
    id: str
    raw: dict[bytes, bytes]

    def fields(self) -> dict[str, Any]:
        own = {key: value for key, value in self.raw.items() if key not in (_REASON, _RUN, _ENTRY)}
        if sum(len(key) + len(value) for key, value in own.items()) > tasks.MAX_BYTES:
            raise Unrunnable(f"it is over {tasks.MAX_BYTES // 10**6} MB: send a path instead")
        try:
            flat = {key.decode(): Typed(value.decode()) for key, value in own.items()}
        except UnicodeDecodeError as error:
            raise Unrunnable("a field is not UTF-8 text: send it as UTF-8") from error
        whole = tasks.json_object(flat.pop(_JSON), f"`{_JSON}`") if _JSON in flat else {}
        return whole | flat

    def renew(self) -> bool:
        return self._set_idle(0)

    def give_back(self, pause: float) -> None:
        self._set_idle(max(self.queue.claim - round(pause * 1000), 0))

    def acknowledge(self) -> None:
        with self.queue.explained():
            self.queue.client.xack(self.queue.stream, self.queue.group, self.id)

    def copy_to_dead_letters(self, reason: str, run: str | None) -> None:
        letter = {**self.raw, _REASON: reason, _RUN: run or "", _ENTRY: self.id}
        with self.queue.explained():
            self.queue.client.xadd(self.queue.dead_letters, letter)

    def _set_idle(self, milliseconds: int) -> bool:
        queue = self.queue
        words = (queue.group, queue.consumer, self.id, milliseconds)
        with queue.explained():
            return bool(queue.client.eval(_SET_IDLE_IF_OURS, 1, queue.stream, *words))


def _parts(url: str) -> tuple[str, str, str]:
    """The server's URL, the stream and the group. No message repeats what may be a password."""
    refusal = Refusal(
        "--from is not a stream's URL: write it as redis://USER:PASSWORD@HOST:6379/0?stream=NAME, "
        "with any @ / ? # or % in a part escaped, and &group=NAME if you want one"
    )
    try:
        parts = urlsplit(url)
        has_server = parts.hostname and parts.port != 0 and parts.hostname.encode("idna")
    except ValueError:
        raise refusal from None
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    stream, group = query.pop("stream", ""), query.pop("group", "looprun")
    is_sound = re.fullmatch(r"(/[0-9]{0,9})?", parts.path) and not parts.fragment
    options = _TLS_OPTIONS if parts.scheme == "rediss" else set()
    if not (has_server and is_sound and stream and group and query.keys() <= options):
        raise refusal
    return parts._replace(query=urlencode(query)).geturl(), stream, group
