"""Makes the ids of `uuid` and of other libraries the same in a live run and in its replays."""

import sys
import time
from _thread import allocate_lock
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate, pairwise
from random import Random
from types import FrameType
from typing import Any

from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.randomness import draws
from evalkit.capture.libraries import importer
from evalkit.capture.nested_calls import inside_call, within_call
from evalkit.capture.patching import Patches
from evalkit.cassette.kept_draws import TIMES

# The fields of RFC 9562.
_VERSION_SHIFT = 76
_VERSION_MASK = 0xF << _VERSION_SHIFT
_VARIANT_MASK = 0b11 << 62
_VARIANT = 0b10 << 62
_LOW_HALF = 2**64 - 1
_NODE_MASK = 2**48 - 1
_CLOCK_SEQ_MASK = 0x3FFF << 48
_RANDOM_NODE = 1 << 40  # says that the node is no network card's address
_UNIX_MS_MASK = (2**48 - 1) << 80
_GREGORIAN_TICKS_TO_1970 = 0x01B21DD213814000

# For libraries while they load. It ignores the seed, so that recordings can share an import.
_for_libraries = Random(0)
_times_lock = allocate_lock()


class IdTimes:
    """When each task made its ids that tell the time, in microseconds since 1970.

    They are recorded, since programs sort by such ids, and a replay's clock differs from the live one.
    """

    def __init__(self, kept: Mapping[str, str]) -> None:
        self._recorded = {
            name: list(accumulate(map(int, steps.split())))
            for name, steps in kept.items()
            if name.endswith(TIMES)
        }
        self._given: dict[str, list[int]] = defaultdict(list)
        self._latest: dict[str, int] = defaultdict(int)  # by kind
        self._latest_unrecorded: dict[str, int] = defaultdict(int)
        self._lock = allocate_lock()

    def next(self, kind: str) -> int:
        """Return the time of the current task's next id. One that was not recorded keeps the ids in order."""
        name = f"{task_ids.current.get().path}/{kind}{TIMES}".removeprefix("/")
        now = time.time_ns() // 1000
        with self._lock:
            given = self._given[name]
            recorded = self._recorded.get(name, [])
            moment = recorded[len(given)] if len(given) < len(recorded) else 0
            if moment <= self._latest_unrecorded[kind]:
                moment = max(moment or now, self._latest[kind] + 1)
                self._latest_unrecorded[kind] = moment
            self._latest[kind] = max(self._latest[kind], moment)
            given.append(moment)
        return moment

    def to_kept_draws(self) -> dict[str, str]:
        """Return each task's times as a cassette stores them: the first, and then the steps."""
        with self._lock:
            return {
                name: " ".join(str(later - earlier) for earlier, later in pairwise([0, *times]))
                for name, times in self._given.items()
            }


def patch_uuids(patches: Patches, module: Any) -> None:
    """Patch those of `uuid1`, `uuid4`, `uuid6` and `uuid7` that the module has."""
    for version in (4,) if draws.current.is_format_1 else (1, 4, 6, 7):
        if hasattr(module, f"uuid{version}"):
            patches.wrap(module, f"uuid{version}")(partial(_make_uuid, version))


def patch_nanoid(patches: Patches, module: Any) -> None:
    """Patch `nanoid.algorithm`."""

    @patches.wrap(module, "urandom")
    def urandom(original: Callable[[int], bytes], size: int) -> bytes:
        if inside_call.get() or importer(sys._getframe()) == "library":
            return original(size)
        return Random(draws.current.new_id("nanoid", draws.PROGRAM)).randbytes(size)


def _make_uuid(version: int, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    if inside_call.get():
        return original(*args, **kwargs)
    with within_call():  # only for its class, its errors and the fields that the caller chose
        real = original(*args, **kwargs)
    caller = sys._getframe(2)
    if importer(caller) != "library":
        return type(real)(int=_draw(version, real.int, caller, args, kwargs))
    if version == 4:
        return type(real)(int=_with_version(4, _for_libraries.getrandbits(draws.ID_BITS)))
    return real


def _draw(version: int, real: int, caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    run = draws.current
    library = draws.library_of(caller)
    kind = f"uuid{version}"

    def shape(bits: int) -> int:
        if version == 4:
            return _with_version(version, bits)
        if version == 7 and any(value is not None for value in (*args, *kwargs.values())):
            return _with_version(version, real & _UNIX_MS_MASK | bits & ~_UNIX_MS_MASK)  # a time was given
        with _times_lock:
            run.id_times = run.id_times or IdTimes(run.kept)
        moment = run.id_times.next(f"{library} {kind}".lstrip())
        chosen = 0
        if version != 7:
            bits |= _RANDOM_NODE
            chosen = _chosen_fields(*args, **kwargs)
        low_half = (real & chosen | bits & ~chosen) & _LOW_HALF
        return _with_version(version, _time_fields(version, moment) << 64 | low_half)

    return run.new_id(kind, library, shape)


def _chosen_fields(node: object = None, clock_seq: object = None, *_: object, **__: object) -> int:
    """Return a mask of the fields that the caller of `uuid1` or `uuid6` has given."""
    return (0 if node is None else _NODE_MASK) | (0 if clock_seq is None else _CLOCK_SEQ_MASK)


def _time_fields(version: int, microseconds: int) -> int:
    """Return the high half of an id that tells the time, without its version."""
    if version == 7:
        milliseconds, fraction = divmod(microseconds, 1000)
        return milliseconds << 16 | fraction
    ticks = microseconds * 10 + _GREGORIAN_TICKS_TO_1970
    if version == 6:
        return ticks >> 12 << 16 | ticks & 0xFFF
    return (ticks & 0xFFFFFFFF) << 32 | (ticks >> 32 & 0xFFFF) << 16 | ticks >> 48


def _with_version(version: int, bits: int) -> int:
    return bits & ~_VERSION_MASK & ~_VARIANT_MASK | version << _VERSION_SHIFT | _VARIANT
