"""A real PostgreSQL server of the tests' own, on a Unix socket."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest


class Postgres:
    def __init__(self):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        self._pg_ctl = installed[-1] if installed else shutil.which("pg_ctl")
        if not self._pg_ctl:
            pytest.skip("PostgreSQL is not installed")
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = tempfile.mkdtemp(prefix="sluicegate-pg-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._serials = itertools.count()
        self._control("initdb", "-o", "--no-sync --auth=trust --username=test --encoding=UTF8")
        self.start()

    def start(self):
        options = f"-F -k {self._folder} -c listen_addresses=''"
        self._control("start", "--log", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._control("stop", "--mode=fast")

    @contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing answers."""
        server = psutil.Process(int(Path(self._folder, "data/postmaster.pid").read_text().split()[0]))
        server.suspend()
        try:
            for child in server.children():
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
            yield
        finally:
            for process in (*server.children(), server):
                process.resume()

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_schema(self):
        """The URL of an empty one, which is far quicker to make than a database."""
        name = f"events{next(self._serials)}"
        url = f"postgresql://test@/postgres?host={self._folder}&options=-csearch_path%3D{name}"
        with psycopg.connect(url) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return url

    def _control(self, *arguments):
        command = [self._pg_ctl, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def postgres():
    server = Postgres()
    yield server
    server.remove()
