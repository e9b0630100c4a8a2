"""Keeps this machine's secrets out of everything that is sent to a cluster."""

from contextlib import suppress
from pathlib import Path

from evalkit.cassette import vectors
from evalkit.cassette.secrets.by_name import for_display
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.leaks import Leak, LeakScanner
from evalkit.cassette.secrets.stand_ins import name_in
from evalkit.cassette.secrets.values import is_distinctive
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Suite

_EXAMPLE_SUFFIXES = (".example", ".sample", ".template")  # a `.env` file with one of these has no real secret


class SecretScan:
    """Refuses text that holds a secret of the environment or of a `.env` file, or anything like a key."""

    def __init__(self, suite: Suite) -> None:
        self._scanner = LeakScanner(suite)
        redactor = for_display(suite)
        for path in suite.root.glob(".env*"):
            if path.is_file() and path.suffix not in _EXAMPLE_SUFFIXES:
                for name, value in read_env_file(path).items():
                    redactor.variable(name, value)
        for secret, stand_in in redactor.known.stand_ins.items():
            if is_distinctive(secret):
                self._scanner.add(secret, name_in(stand_in))

    def require_no_secret(self, text: str, place: str) -> None:
        """Raise if the text holds a secret. `place` tells the user where the text comes from."""
        _refuse(self._scanner.in_text(text), place)

    def read_checked(self, path: Path) -> bytes:
        """Return the file's bytes, or raise if it holds a secret."""
        data = path.read_bytes()
        text = data.decode("utf-8", "replace")
        with suppress(ValueError):
            text = vectors.unpack(text)  # base64 may look like a key by chance
        self.require_no_secret(text, display_path(path))
        _refuse(self._scanner.in_archive(data), display_path(path))
        return data


def _refuse(leaks: list[Leak], place: str) -> None:
    if leaks:
        raise EvalkitError(
            f"{place}: it holds a secret ({leaks[0].name}), so it cannot go to the cluster.\n"
            "Take the secret out, or have git ignore the file. "
            "If it is not a secret, name it in `not_secrets`."
        )
