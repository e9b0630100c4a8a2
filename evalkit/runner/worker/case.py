"""Runs one case inside its own process: from a task to its outcome."""

import json
import os
import pickle
import traceback
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from evalkit.capture import calibration, native_code, secret_variables
from evalkit.capture import session as sessions
from evalkit.capture.determinism import randomness, task_ids
from evalkit.capture.determinism.time import stdlib
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.determinism.time.stopwatch import Stopwatch
from evalkit.capture.local_places import LocalPlaces, without_copy
from evalkit.capture.mode import FaultMode, Mode, ProofMode, RecordMode, ReplayMode
from evalkit.capture.network import isolation
from evalkit.capture.player import FaultPlayer, Player, ProofPlayer
from evalkit.capture.session import Session
from evalkit.capture.surroundings import for_any_machine, unset_variables
from evalkit.cassette import reader, store  # noqa: F401  (a worker loads the reader while it waits for a task)
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.model_apis import load_decoders_for
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.errors import EvalkitError
from evalkit.model import STALE_NOTES, CallSummary, Finding, Json, Run, Suite
from evalkit.runner.protocol import Outcome, ProofFacts, Recording, Task
from evalkit.runner.worker import call_summaries
from evalkit.runner.worker.target import Target, describe_error

if TYPE_CHECKING:
    from evalkit.capture.recorder import Recorder

DEFAULT_DAY = "2000-01-01"  # for a cassette that does not say when it was recorded

_STALE_WORDS = {"not_recorded": "not recorded", "request_changed": "request changed", "escaped": "escaped"}


class Job(NamedTuple):
    """A task with its cassette read."""

    task: Task
    cassette: Cassette
    digest: str


class Import(NamedTuple):
    """The target, and what its import left for every case."""

    target: Target
    session: Session  # finished
    findings: tuple[Finding, ...]
    withheld: frozenset[str]  # the secret variables of this machine, which a replay does not get


class _Result(NamedTuple):
    """What the target gave."""

    output_json: str = "null"
    view_json: str = "null"
    types_json: str = "{}"
    error: str | None = None
    latency_ms: int | None = None
    error_site: str | None = None


def prepare(task: Task) -> Job:
    """Read the task's cassette. Do this before the fork, where the reader is warm and no page is copied."""
    if task.cassette is None:
        return Job(task, Cassette(), store.digest_of(""))
    stored = pickle.loads(task.stored) if task.stored else store.read(task.cassette)
    job = Job(task, *stored)
    load_decoders_for(job.cassette.calls)
    return job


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
        outcome = _replay_outcome(job, session, imported, result, findings)
    else:
        outcome = _live_outcome(job, cast("Recorder", session), startup, result, findings)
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


def _call_target(target: Target, case_input: Json, finish: Callable[[], None]) -> _Result:
    pid = os.getpid()
    stopwatch = Stopwatch()
    try:
        output = target.call(case_input)
        stopwatch.stop()
        result = _Result(*target.to_json(output), latency_ms=stopwatch.elapsed_ms())
        finish()
    except BaseException as error:
        result = _Result(error=describe_error(error), error_site=_site_of(error))
    if os.getpid() != pid:  # a process that the target forked, and that has returned from it
        os._exit(0)
    return result


def _site_of(error: BaseException) -> str:
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return f"{type(error).__name__} in {frame.f_code.co_name}:{line}"


def _live_outcome(
    job: Job, recorder: "Recorder", startup: Session, result: _Result, findings: tuple[Finding, ...]
) -> Outcome:
    seconds = recorder.races.now()
    if recorder.suite.command:  # it may read the file itself, and CI has no such file
        for name, value in read_env_file(recorder.suite.root / ".env").items():
            recorder.read_variable(name, value)
    plain_output = json.loads(_portable(result.output_json, job, recorder))
    with secret_variables.unseen():
        redacted = recorder.redact([result.output_json, result.view_json])
    result = result._replace(output_json=redacted.outputs[0], view_json=redacted.outputs[1])
    cassette = None
    try:
        cassette = for_any_machine(recorder.to_cassette(redacted), recorder, startup)
    except EvalkitError as error:
        result = result._replace(error=result.error or str(error))
    calls = call_summaries.of_recording(cassette.calls if cassette else ())
    return Outcome(
        run=_to_run(job, recorder, result, findings, calls),
        recording=Recording(
            cassette, seconds, recorder.fan_out(), plain_output, redacted.names, recorder.cache_watch.uses
        ),
        secrets=recorder.redactor.secrets,
    )


def _replay_outcome(
    job: Job, player: Player, imported: Import, result: _Result, findings: tuple[Finding, ...]
) -> Outcome:
    new_secrets, variable_hints = unset_variables(player, imported.session, imported.withheld)
    findings += new_secrets
    if not (isolation.is_cut_off() or isinstance(player, ProofPlayer)):
        findings += native_code.unproved(player.cassette)
    hints = (*dict.fromkeys(player.hints), *variable_hints)
    played_nothing = player.played_nothing and not result.error
    mask = player.masked_output
    result = result._replace(output_json=mask(result.output_json), view_json=mask(result.view_json))
    calls = call_summaries.of_replay(player, clean=lambda text: _portable(mask(text), job, player))
    replayed = _to_run(job, player, result, findings, calls)
    replayed = replayed._replace(
        stale=_why_stale(player, findings, played_nothing, hints) or None,
        plays=player.log.departures(),
        credentials=None if player.suite.live_engines else player.redactor.uses.credentials,
        types=_types(result, job, player),
        hints=hints,
        latency_ms=None if player.suite.command else result.latency_ms,
        proved_latency_ms=player.cassette.latency_ms,
        proved_plays=player.cassette.plays,
        live_checks=player.cassette.live_checks if player.cassette.had_live_run else None,
        silenced_calls=dict(player.silenced_calls),
        live_calls=player.take_live_calls(),
        # The case may use a connection or a program that the import has left.
        allowed_model_calls=(
            *player.allowed_watch.model_calls(),
            *imported.session.allowed_watch.unread_connections(),
        ),
    )
    with secret_variables.unseen():
        uses = player.redactor.uses.digests(job.cassette, is_for_cassette=isinstance(player, ProofPlayer))
    proof = None
    if isinstance(player, ProofPlayer):
        timings = calibration.replayed_timings(player.cassette, player.playbacks)
        if player.program_pace:
            timings = player.program_pace.with_starts(timings)
        proof = ProofFacts(
            timings=player.log.with_order(player.cassette.calls, timings),
            races=calibration.replayed_races(player.races),
            unsent_calls=tuple(player.unsent_calls),
            unreached_engines=player.unreached_engines(),
            moved_engines=tuple(sorted(player.moved_engines)),
            newly_written=player.newly_written,
            played_nothing=played_nothing and not hints,
            served_another_program=player.served_another_program,
            is_on_real_clock=clock.met_real_time and bool(player.cassette.calls or player.cassette.races),
            secret_uses=uses,
            native_code=native_code.in_use(),
            stores=player.cache_watch.uses,
        )
        if isinstance(job.task.mode, ProofMode) and job.task.mode.list_requests:
            proof = _with_requests(proof, imported.session, player)
    pace = player.program_pace.facts() if player.program_pace else None
    return Outcome(
        run=replayed,
        proof=proof,
        pace=pace,
        secret_uses=uses if uses or job.cassette.secret_uses else None,
        needed_trust=player.pacing.trust.was_needed,
        secrets=player.redactor.secrets,
    )


def _types(result: _Result, job: Job, player: Player) -> dict[str, str]:
    if result.types_json == "{}":
        return {}
    return dict(json.loads(_portable(player.masked_output(result.types_json), job, player)))


def _with_requests(proof: ProofFacts, *sessions: Session) -> ProofFacts:
    recorded: list[Call] = []
    sent: list[Call] = []
    for player in sessions:
        assert isinstance(player, Player)
        recorded += [Call(call.engine, call.request) for call in player.cassette.calls]
        sent += [Call(playback.call.engine, playback.request) for playback in player.playbacks]
    return proof._replace(recorded_requests=tuple(recorded), sent_requests=tuple(sent))


def _to_run(
    job: Job, session: Session, result: _Result, findings: tuple[Finding, ...], calls: tuple[CallSummary, ...]
) -> Run:
    output = json.loads(_portable(result.output_json, job, session))
    view = json.loads(_portable(result.view_json, job, session))
    with secret_variables.unseen():
        error = session.redactor.message(result.error) if result.error else None
        if session.has_real_keys:  # a plain replay's notes are on requests that are masked already
            findings = tuple(
                each._replace(message=session.redactor.message(each.message)) for each in findings
            )
    return Run(
        case=job.task.case,
        output=output,
        has_output=result.error is None,
        view=view,
        error=error,
        error_site=result.error_site,
        findings=findings,
        calls=calls,
        recorded_at=session.cassette.recorded,
        cassette_digest=job.digest,
        dropped=dict(session.dropped),
    )


def _portable(json_text: str, job: Job, session: Session) -> str:
    """Return JSON without the folders and addresses that belong to this machine."""
    sandbox_path = json.dumps(str(session.sandbox), ensure_ascii=False)[1:-1]
    json_text = without_copy(json_text.replace(sandbox_path, "<sandbox>"), session.suite)
    if session.cassette.version > 1:  # the baseline of an older cassette holds the project's folder as it is
        stored = Cassette() if session.live else job.cassette
        json_text = LocalPlaces(session.suite, session.sandbox).in_output(json_text, stored)
    return json_text


def _why_stale(
    player: Player, findings: tuple[Finding, ...], played_nothing: bool, hints: tuple[str, ...]
) -> str:
    """Say why the cassette does not cover this run. The text is empty where it does."""
    reasons = []
    for note in STALE_NOTES:
        engines = {finding.engine for finding in findings if finding.note == note}
        if engines:
            reasons.append(f"{_STALE_WORDS[note]}: {', '.join(sorted(engines))}")
    if player.cassette.failed_proof and not isinstance(player, ProofPlayer):
        reasons.append(f"this cassette did not replay to its live output: {player.cassette.failed_proof}")
    if played_nothing:
        place = f"at {' or '.join(player.suite.allow)}" if player.suite.allow else "outside HOME"
        guess = "" if hints else f": did a cache {place} answer?"
        reasons.append(f"the cassette has calls and none was played{guess}")
    if player.suite.command and not player.cassette.calls:
        reasons.append(
            "no call was captured: make the command use HTTPS_PROXY, or give its engine a `base_url_env`"
        )
    return "; ".join(reasons)
