"""A real redis-server on loopback, which keeps nothing on disk."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self

PROGRAM = shutil.which("redis-server")

_START_SECONDS = 30


class RedisServer:
    """Runs inside a `with` block, at `url` and at the Unix socket `path`. `options` are redis-server's."""

    def __init__(
        self, *options: object, port: int, password: str | None = None, configuration: Path | None = None
    ) -> None:
        self.port = port
        self.password = password
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}/0"
        self._program = ["redis-server", *([str(configuration)] if configuration else [])]
        self._options = [*map(str, options), *(["--requirepass", password] if password else [])]

    def __enter__(self) -> Self:
        self._folder = Path(tempfile.mkdtemp(prefix="redis"))  # short, as a socket's path must be
        self.path = str(self._folder / "redis.sock")
        log = self._folder / "log"
        command = [*self._program, "--bind", "127.0.0.1", "--port", str(self.port), "--unixsocket", self.path]
        command += ["--save", "", "--logfile", str(log), *self._options]
        self._process = subprocess.Popen(command, cwd=self._folder)
        deadline = time.monotonic() + _START_SECONDS
        while not Path(self.path).exists():  # it is made after the ports are open
            if self._process.poll() is not None or time.monotonic() > deadline:
                said = log.read_text() if log.exists() else ""
                self.stop()
                raise RuntimeError(f"redis-server did not start\n{said}")
            time.sleep(0.01)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)
