"""Makes what the command gets from a finished case, with no secret and nothing of this machine in it."""

import json
from typing import TYPE_CHECKING

from evalkit.capture import calibration, native_code, secret_variables
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.local_places import LocalPlaces, without_copy
from evalkit.capture.mode import ProofMode
from evalkit.capture.network import isolation
from evalkit.capture.player import Player, ProofPlayer
from evalkit.capture.session import Session
from evalkit.capture.surroundings import for_any_machine, unset_variables
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.errors import EvalkitError
from evalkit.model import STALE_NOTES, CallSummary, Finding, Run
from evalkit.runner.protocol import Outcome, ProofFacts, Recording
from evalkit.runner.worker import call_summaries
from evalkit.runner.worker.job import Import, Job, Returned

if TYPE_CHECKING:
    from evalkit.capture.recorder import Recorder

_STALE_WORDS = {"not_recorded": "not recorded", "request_changed": "request changed", "escaped": "escaped"}


def of_live_run(
    job: Job, recorder: "Recorder", startup: Session, result: Returned, findings: tuple[Finding, ...]
) -> Outcome:
    """Return the outcome of a recording, with its cassette."""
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


def of_replay(
    job: Job, player: Player, imported: Import, result: Returned, findings: tuple[Finding, ...]
) -> Outcome:
    """Return the outcome of a replay, with what a proof measured."""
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
        proof = _proof_facts(player)._replace(played_nothing=played_nothing and not hints, secret_uses=uses)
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


def _proof_facts(player: ProofPlayer) -> ProofFacts:
    timings = calibration.replayed_timings(player.cassette, player.playbacks)
    if player.program_pace:
        timings = player.program_pace.with_starts(timings)
    return ProofFacts(
        timings=player.log.with_order(player.cassette.calls, timings),
        races=calibration.replayed_races(player.races),
        unsent_calls=tuple(player.unsent_calls),
        unreached_engines=player.unreached_engines(),
        moved_engines=tuple(sorted(player.moved_engines)),
        newly_written=player.newly_written,
        served_another_program=player.served_another_program,
        is_on_real_clock=clock.met_real_time and bool(player.cassette.calls or player.cassette.races),
        native_code=native_code.in_use(),
        stores=player.cache_watch.uses,
    )


def _types(result: Returned, job: Job, player: Player) -> dict[str, str]:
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
    job: Job,
    session: Session,
    result: Returned,
    findings: tuple[Finding, ...],
    calls: tuple[CallSummary, ...],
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
