"""Opens a block's session with its patches, and closes both."""

import atexit
import os
from _thread import allocate_lock
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalkit.capture import clients, secret_variables, session
from evalkit.capture.blocks import later_use, older_clients
from evalkit.capture.blocks.keys import ReplayKeys
from evalkit.capture.blocks.sessions import BlockPlayer, NoCassette
from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.libraries import is_installed
from evalkit.capture.local_places import LocalPlaces
from evalkit.capture.mode import RecordMode
from evalkit.capture.network import allowed, certificates, guard, own_servers
from evalkit.capture.network.proxy import children
from evalkit.capture.patching import Patches
from evalkit.cassette.calls import Cassette
from evalkit.cassette.file_format import VERSION
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.cassette.secrets.sources import Sources
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import STALE_NOTES, Finding, Json, Suite

if TYPE_CHECKING:
    from evalkit.capture.blocks.native_watch import NativeWatch
    from evalkit.capture.blocks.recorder import BlockRecorder

_servers = own_servers.ServerSearch(has_own_session=False)
_opening = allocate_lock()
_end_serving: list[Callable[[], None]] = []


class Block:
    """Answers this process's calls from a cassette, or records them if a `mode` is given, until `close`."""

    def __init__(self, suite: Suite, cassette: Cassette, mode: RecordMode | None) -> None:
        self._patches = Patches()
        self._native_watch: NativeWatch | None = None
        with _opening:
            _refuse_nesting(suite)
            while _end_serving:
                _end_serving.pop()()
            try:
                self.session = self._open_session(suite, cassette, mode)
                self.session.activate()
                self._install()
            except BaseException:
                self._undo()
                raise

    def misses(self) -> list[Finding]:
        """Return the reasons so far why the cassette does not cover the block."""
        if self._native_watch:
            self._native_watch.note_connections()
        return _stale(self.session.notes_so_far())

    def without_secrets(self, findings: list[Finding]) -> list[Finding]:
        """Return notes that may be shown. Unlike a worker's replay, this process has its real keys."""

        def clean(value: Json) -> Json:
            if isinstance(value, dict):
                return {clean(key): clean(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(clean, value))
            return self.session.redactor.message(value) if isinstance(value, str) else value

        with secret_variables.unseen():
            return [
                each._replace(message=clean(each.message), requested=clean(each.requested))
                for each in findings
            ]

    def close(self) -> list[Finding]:
        """Undo every patch, and return the reasons why the cassette does not cover the block."""
        # First, or a thread that is still at work would wait for the next session.
        _no_cassette().activate()
        try:
            if self._native_watch:
                self._native_watch.note_connections()
            self.session.finish()
        finally:
            self._undo()
        if self._patches.failure:
            raise self._patches.failure
        return _stale(self.session.notes_so_far())  # with those of undoing

    def _open_session(
        self, suite: Suite, cassette: Cassette, mode: RecordMode | None
    ) -> "BlockPlayer | BlockRecorder":
        sandbox = _sandbox()
        later_use.remember_setups(cassette.calls)
        clock.keep_real_pace()
        redactor = Redactor(suite, VERSION if mode else cassette.version, is_installed)
        redactor.sources.started_a_program = True  # or may have, like all that came before the block
        redactor.sources.take_code_from(_code(suite.secrets, suite.not_secrets), redactor.names)
        cassette = LocalPlaces(suite, sandbox).to_local(cassette)
        task_ids.start(cassette)
        if mode is None:
            keys = ReplayKeys(self._patches, redactor, cassette, sandbox)
            return BlockPlayer(suite, redactor, cassette, sandbox, keys)
        from evalkit.capture.blocks.recorder import BlockRecorder  # a replay is spared these
        from evalkit.capture.recorder import start_live_run

        cassette = start_live_run(cassette, mode)._replace(kept_draws={})
        return BlockRecorder(suite, redactor, cassette, sandbox, mode)

    def _install(self) -> None:
        patches, live = self._patches, self.session.live
        task_ids.install(patches)
        secret_variables.install(patches, live)
        guard.install(patches, live)
        engine_ports = self._local_engine_ports()
        # The servers that the process started earlier stay live, unless they are known to be engines.
        allowed.learned.search = lambda port: port not in engine_ports and _servers.finds(port)
        children.install(patches)
        if not live:
            patches.when_imported("ssl", certificates.install)
            patches.when_imported("requests", _search_for_netrc_once)
        older_clients.install(patches, live)
        clients.install(patches, live)
        patches.on_undo(self.session.pacing.loops.patches.undo)
        if not live and os.name == "posix":
            from evalkit.capture.blocks.native_watch import NativeWatch

            self._native_watch = NativeWatch(self.session, engine_ports)
            patches.on_undo(self._native_watch.stop)

    def _local_engine_ports(self) -> set[int]:
        current = self.session
        urls = [engine.url for engine in current.suite.engines.values()]
        urls += [f"//{call.engine}" for call in current.cassette.calls if not current.live]
        return {port for host, port in map(allowed.address_of, set(urls)) if allowed.is_loopback(host)}

    def _undo(self) -> None:
        _no_cassette().activate()
        self._patches.undo()
        _end_serving.append(later_use.serve_connections())


def _search_for_netrc_once(patches: Patches, requests: Any) -> None:
    from evalkit.capture.clients import requests_shortcut

    requests_shortcut.search_for_netrc_once(patches, requests)


def _stale(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.note in STALE_NOTES]


def _refuse_nesting(suite: Suite) -> None:
    if session.active and not isinstance(session.active, NoCassette):
        inner, outer = display_path(suite.cassettes), display_path(session.active.suite.cassettes)
        raise EvalkitError(
            f"{inner} cannot be used while {outer} is, "
            "since a cassette takes the calls of every thread and task. Use one cassette for both."
        )


@cache
def _code(*names: tuple[str, ...]) -> Sources:
    """Return what knows the imported code, for the blocks that take these names for secrets or for none."""
    return Sources(_no_cassette().suite, is_installed, is_format_1=False)


@cache
def _no_cassette() -> NoCassette:
    return NoCassette(_sandbox())


@cache
def _sandbox() -> Path:
    """Return a folder for the sessions' files. The proxy keeps its own two folders above it."""
    import shutil
    import tempfile

    folder, pid = tempfile.mkdtemp(prefix="evalkit-test-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == pid:  # and not a fork
            shutil.rmtree(folder, ignore_errors=True)

    sandbox = Path(folder, "0", "box")
    sandbox.mkdir(parents=True)
    return sandbox
