"""Real servers on loopback, which the tests start and end."""

import glob
import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from support.serving import InAFolder, free_port
from support.standins import missing


class Postgres(InAFolder):
    def __init__(self, *, durable=False):
        """Only a benchmark needs `durable`: a restart loses nothing that has reached the kernel."""
        debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"))
        if not (control := shutil.which("pg_ctl") or next(reversed(debian), None)):
            missing("PostgreSQL is not installed")
        self._programs = Path(control).resolve().parent
        # It refuses to run as root, and another user cannot enter pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="looprun-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port, self._numbers = free_port(), count()
        self._run(
            "initdb", "--no-sync", "--auth=trust", "-U", "looprun", "-E", "UTF8", "--locale=C"
        )
        with (self._folder / "data" / "postgresql.conf").open("a") as settings:
            print(f"port = {self.port}\nlisten_addresses = '127.0.0.1'", file=settings)
            print(f"unix_socket_directories = ''\nfsync = {durable}", file=settings)
        self.start()

    def start(self):
        self._run("pg_ctl", "start", "--log", "log")

    def stop(self):
        """As a crash would: with no checkpoint, and no word to its clients."""
        self._run("pg_ctl", "stop", "--mode", "immediate")

    def url(self, database="postgres"):
        return f"postgresql://looprun:made-up-password@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"journal_{next(self._numbers)}"
        sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *words):
        command = [self._programs / program, *words, "--pgdata", "data"]
        options = {"cwd": self._folder, "user": self._user, "env": {}}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr


def sql(url, statement):
    import psycopg  # Slow, and few tests need it.

    with psycopg.connect(url, autocommit=True, options="-c search_path=looprun") as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []
