"""A real PostgreSQL server."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.services.processes import Process, free_port


def _programs():
    # Debian keeps the server's programs off the PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *map(str, debian)]))
    if not initdb:
        raise RuntimeError("This needs PostgreSQL's `initdb`, which is not on the PATH.")
    return Path(initdb).parent


class Postgres:
    """It will not run as root, so it then runs as `nobody`, in a folder of its own that this user can reach."""

    def __enter__(self):
        self.port, self._password = free_port(), secrets.token_hex()
        self._programs = _programs()
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._options = {"cwd": self._folder}
        if os.geteuid() == 0:
            shutil.chown(self._folder, "nobody")
            self._options["user"] = "nobody"
        (self._folder / "password").write_text(self._password)
        subprocess.run(
            [self._programs / "initdb", "--pgdata=data", "--username=tests", "--pwfile=password", "--no-sync",
             "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8"],
            check=True, stdout=subprocess.DEVNULL, **self._options,
        )  # fmt: skip
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.process = Process(command, self._folder / "postgres.log", **self._options)
        self.process.wait_for("ready to accept connections")

    def stop(self):
        self.process.stop(signal.SIGINT)  # SIGTERM would wait for every client to leave.

    def new_database(self):
        """Return the URL of an empty one."""
        server, name = f"postgresql://tests:{self._password}@127.0.0.1:{self.port}", f"console_{secrets.token_hex(4)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"
