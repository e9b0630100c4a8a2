"""Runs one case inside its own process: from a task to its outcome."""

import os
import traceback
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, cast

from evalkit.capture import native_code, secret_variables
from evalkit.capture import session as sessions
from evalkit.capture.determinism import randomness, task_ids
from evalkit.capture.determinism.time import stdlib
from evalkit.capture.determinism.time.stopwatch import Stopwatch
from evalkit.capture.local_places import LocalPlaces
from evalkit.capture.mode import FaultMode, Mode, ProofMode, RecordMode, ReplayMode
from evalkit.capture.network import isolation
from evalkit.capture.player import FaultPlayer, Player, ProofPlayer
from evalkit.capture.session import Session
from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.model import Json, Suite
from evalkit.runner.protocol import Outcome
from evalkit.runner.worker import outcomes
from evalkit.runner.worker.job import Import, Job, Returned
from evalkit.runner.worker.target import Target, describe_error

if TYPE_CHECKING:
    from evalkit.capture.recorder import Recorder

DEFAULT_DAY = "2000-01-01"  # for a cassette that does not say when it was recorded


def open_session(
    suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path, mode: Mode, case_input: Json = None
) -> Session:
    """Set the date, the seed and the stand-in keys, and open the session that answers calls."""
    if isinstance(mode, RecordMode):
        from evalkit.capture.recorder import start_live_run  # a replay is spared that import

        cassette = start_live_run(cassette, mode)
        redactor.sources.case_input = case_input
    else:
        recorded_at = datetime.fromisoformat(cassette.recorded or f"{DEFAULT_DAY}T00:00Z")
        skew = mode.clock_skew if isinstance(mode, ProofMode) else 0.0
        stdlib.start(recorded_at.timestamp(), skew)
        cassette = redactor.with_contraries(cassette, mode.contraries if isinstance(mode, ReplayMode) else 0)
        if isinstance(mode, ProofMode):
            redactor.reveal(mode.revealed)
        with secret_variables.unseen():
            variables = redactor.begin_replay(cassette, case_input, sandbox)
            if suite.live_engines:
                from evalkit.capture import real_keys

                variables = real_keys.in_place_of(variables, suite)
            os.environ.update(variables)
    cassette = LocalPlaces(suite, sandbox).to_local(cassette)
    task_ids.start(cassette)
    randomness.start(cassette)
    session = _new_session(suite, redactor, cassette, sandbox, mode)
    session.activate()
    return session


def run(job: Job, imported: Import, finish: Callable[[], None]) -> Outcome:
    """Run the case. `finish` is called once its output has been taken."""
    startup = imported.session
    task = job.task
    session = open_session(
        startup.suite, startup.redactor, job.cassette, startup.sandbox, task.mode, task.input
    )
    native_code.begin_case()
    result = _call_target(imported.target, job.task.input, finish)
    findings = (*imported.findings, *session.finish())
    if isinstance(session, Player):
        outcome = outcomes.of_replay(job, session, imported, result, findings)
    else:
        outcome = outcomes.of_live_run(job, cast("Recorder", session), startup, result, findings)
    return outcome._replace(took_port=isolation.took_shared_port())


def _new_session(suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path, mode: Mode) -> Session:
    if isinstance(mode, RecordMode):
        from evalkit.capture.recorder import Recorder

        startup = sessions.active if isinstance(sessions.active, Recorder) else None
        return Recorder(suite, redactor, cassette, sandbox, mode, startup)
    if isinstance(mode, FaultMode):
        return FaultPlayer(suite, redactor, cassette, sandbox, mode)
    if isinstance(mode, ProofMode):
        return ProofPlayer(suite, redactor, cassette, sandbox, mode)
    if suite.live_engines:
        from evalkit.capture.live_player import LivePlayer

        return LivePlayer(suite, redactor, cassette, sandbox)
    player = Player(suite, redactor, cassette, sandbox)
    player.pacing.trust.is_granted = mode.trusts_recording
    return player


def _call_target(target: Target, case_input: Json, finish: Callable[[], None]) -> Returned:
    pid = os.getpid()
    stopwatch = Stopwatch()
    try:
        output = target.call(case_input)
        stopwatch.stop()
        result = Returned(*target.to_json(output), latency_ms=stopwatch.elapsed_ms())
        finish()
    except BaseException as error:
        result = Returned(error=describe_error(error), error_site=_site_of(error))
    if os.getpid() != pid:  # a process that the target forked, and that has returned from it
        os._exit(0)
    return result


def _site_of(error: BaseException) -> str:
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return f"{type(error).__name__} in {frame.f_code.co_name}:{line}"
