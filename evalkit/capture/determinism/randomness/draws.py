"""The random sequences of one run: each thread and task has its own, so that timing cannot swap two draws."""

import sys
from collections.abc import Callable
from random import Random
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from evalkit.capture.determinism import task_ids
from evalkit.capture.libraries import CLIENT_LIBRARIES, is_installed
from evalkit.cassette import kept_draws
from evalkit.cassette.calls import Cassette

ID_BITS = 128
PROGRAM = ""  # in place of a library's name
TURN = "turn at"  # in the name of each race that `Turns` records
SOURCES = ("random", "numpy.random")

# These call the program's own functions, such as a field's `default_factory`, and draw nothing themselves.
GO_BETWEENS = {"pydantic", "pydantic_core", "anyio"}
# How often these draw depends on their version, on retries and on telemetry.
_CLIENTS = (CLIENT_LIBRARIES - sys.stdlib_module_names - GO_BETWEENS - {"evalkit"}) | {
    *("tenacity", "backoff", "stamina", "retry", "retrying", "aiohttp_retry", "httpx_retries"),
    *("aiobotocore", "boto3", "azure", "google", "grpc", "elastic_transport", "opensearchpy", "stripe"),
    *("cohere", "groq", "mistralai", "redis", "pymongo", "langsmith", "langfuse", "sentry_sdk", "ddtrace"),
}


class Draws:
    """What one case, or the target's import, has drawn. `imported` is the import's, in a case."""

    def __init__(self, cassette: Cassette, imported: "Draws | None" = None) -> None:
        self.imported = imported
        self.is_format_1 = cassette.version == 1
        self.kept = cassette.kept_draws
        self.seed = cassette.seed or 0
        # Ids and the libraries' draws never follow an earlier recording's seed.
        self.program_seed = int(self.kept.get(kept_draws.SEED, self.seed))
        self.was_used = False
        self.program_drew = False  # from `random` or NumPy, by `program_seed`
        self.ids: dict[str, str] = {}  # by name, in hex
        self.id_times: Any = None  # the `IdTimes`, once an id has told the time
        self.turns: dict[str, Any] = {}  # each source's `Turns`, where their order is recorded or replayed
        self._sequences: WeakKeyDictionary[task_ids.TaskState, dict[tuple[str, str], Any]]
        self._sequences = WeakKeyDictionary()

    def sequence(self, source: str, library: str, make: Callable[[int], Any]) -> Any:
        """Return the current task's generator in place of a global one. `make` makes it from a seed."""
        task = task_ids.current.get()
        generator = self._sequences.setdefault(task, {}).get((source, library))
        if generator is None:
            self.program_drew = self.program_drew or library == PROGRAM
            seed = self.program_seed if library == PROGRAM else self.seed
            if task.path or library:
                seed = Random(f"{seed} {source} {library} {task.path}").getrandbits(ID_BITS)
            generator = self._add(task, (source, library), make(seed))
        return generator

    def new_id(self, kind: str, library: str, shape: Callable[[int], int] = int) -> int:
        """Return the current task's next id of a kind. `shape` makes it from random bits."""
        task = task_ids.current.get()
        label = f"{library} {kind}".lstrip()
        generator = self._sequences.setdefault(task, {}).get(("ids", label))
        if generator is None:
            seed = f"{self.seed} {task.path}" if self.is_format_1 else f"{self.seed} {task.path} {label}"
            generator = self._add(task, ("ids", label), Random(seed))
        made = shape(generator.getrandbits(ID_BITS))
        name = task.next_name(label)
        self.ids[name] = self.kept.get(name) or f"{made:032x}"
        return int(self.ids[name], 16)

    def _add(self, task: task_ids.TaskState, key: tuple[str, str], generator: Any) -> Any:
        self.was_used = True
        self._sequences[task][key] = generator
        return generator


current = Draws(Cassette())  # set only by `randomness.start`


def library_of(caller: FrameType) -> str:
    """Return the client library that runs in this frame, or `PROGRAM`."""
    package: str = caller.f_globals.get("__name__", "").partition(".")[0]
    if package in _CLIENTS and not current.is_format_1 and is_installed(caller.f_code.co_filename):
        return package
    return PROGRAM
