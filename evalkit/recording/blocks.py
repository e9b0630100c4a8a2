"""Stores what a block of a test has recorded, unless that would leak a secret or lose good answers."""

from pathlib import Path

from evalkit.capture.blocks.later_use import with_earlier_setups
from evalkit.capture.blocks.recorder import BlockRecorder
from evalkit.cassette import refresh, store
from evalkit.cassette.calls import Cassette
from evalkit.cassette.outages import lost_engines, with_outages_marked
from evalkit.cassette.secrets.leaks import LeakScanner, refuse
from evalkit.errors import EvalkitError
from evalkit.files import display_path


def store_recording(path: Path, old: Cassette | None, recorder: BlockRecorder) -> None:
    """Write the cassette of a finished block, if it has other calls than the old one."""
    new = with_outages_marked(old, with_earlier_setups(recorder.finished_cassette()))
    if old:
        _refuse_loss(path, old, new)
    if _is_unchanged(old, new, recorder.suite.ignore_request) if old else not new.calls:
        return
    refuse(LeakScanner(recorder.suite, recorder.redactor.secrets).in_cassette(new), path)
    store.save(path, new)


def _refuse_loss(path: Path, old: Cassette, new: Cassette) -> None:
    lost = [f"{engine} answered before, and {why}" for engine, why in lost_engines(old, new).items()]
    if lost:
        raise EvalkitError(
            f"{display_path(path)} was kept as it is: {'; '.join(lost)}. "
            "If that is as it should be, delete the file and record again."
        )


def _is_unchanged(old: Cassette, new: Cassette, ignored: tuple[str, ...]) -> bool:
    if old.version != new.version or _stand_ins(old) != _stand_ins(new):
        return False
    return refresh.has_same_calls(old, new, ignored) and refresh.has_same_order(old, new)


def _stand_ins(cassette: Cassette) -> dict[str, str]:
    return {**(cassette.startup.secrets if cassette.startup else {}), **cassette.secrets}
