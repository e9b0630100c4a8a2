"""A real PostgreSQL on loopback, with a password and a Unix socket, whose data is thrown away."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self

DATABASE = "postgres"

_START_SECONDS = 60
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "fsync": "off",
    "shared_buffers": "4MB",
    "autovacuum": "off",
    "jit": "off",
    "timezone": "UTC",
}


def has_pgvector(programs: Path) -> bool:
    """Say whether the installation whose programs are in this folder has pgvector."""
    return any(any(programs.parent.glob(f"{folder}/vector.*")) for folder in ("lib", "lib/postgresql"))


def _find_programs() -> Path | None:
    """Return the folder of the first installation that has pgvector, or else of the first of all."""
    folders = [*map(Path, os.get_exec_path()), *sorted(Path("/usr/lib/postgresql").glob("*/bin"))]
    found = [(folder / "initdb").resolve().parent for folder in folders if os.path.exists(folder / "initdb")]
    return next(filter(has_pgvector, found), found[0] if found else None)


PROGRAMS = _find_programs()


class Postgres:
    """Runs inside a `with` block, at `url`. It can be stopped there, and started again."""

    def __init__(self, port: int, user: str, password: str) -> None:
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.url = f"postgresql://{user}:{password}@{self.address}/{DATABASE}"
        self._user = user
        self._password = password
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        # Another user must be able to enter it, and it must be short enough for a socket's path.
        self.folder = Path(tempfile.mkdtemp(prefix="pg-", dir="/tmp"))
        self.data = self.folder / "data"
        self._as_owner: dict[str, Any] = {"cwd": self.folder}
        try:
            if os.geteuid() == 0:  # PostgreSQL refuses to run as root
                shutil.chown(self.folder, "nobody")
                self._as_owner["user"] = "nobody"
            self.create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def create(self) -> None:
        password_file = self.folder / "password"
        password_file.write_text(self._password)
        password_file.chmod(0o644)
        flags = ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=scram-sha-256", "--wal-segsize=1"]
        flags += [f"--username={self._user}", f"--pwfile={password_file}"]
        command = [PROGRAMS / "initdb", *flags, self.data]
        done = subprocess.run(command, capture_output=True, text=True, **self._as_owner)
        if done.returncode:
            raise RuntimeError(f"initdb failed\n{done.stdout}{done.stderr}")

    def start(self) -> None:
        settings = {**_SETTINGS, "port": self.port, "unix_socket_directories": self.folder}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        with (self.folder / "log").open("w") as log:
            command = [PROGRAMS / "postgres", "-D", self.data, *flags]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_owner)
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"PostgreSQL did not start\n{(self.folder / 'log').read_text()}")
            time.sleep(0.02)

    def stop(self) -> None:
        if self._process:
            self._process.send_signal(signal.SIGINT)  # it does not wait for its clients
            self._process.wait()
            self._process = None

    def _is_ready(self) -> bool:
        try:
            return "ready" in (self.data / "postmaster.pid").read_text().split()
        except FileNotFoundError:
            return False
