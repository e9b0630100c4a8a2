"""One case, inside its own process: from a task to its outcome."""

import json
import os
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from evalkit import files
from evalkit.capture import session
from evalkit.capture.determinism import randomness, task_ids
from evalkit.capture.determinism.time import stdlib
from evalkit.capture.live_call import LiveCall
from evalkit.capture.mode import Mode
from evalkit.capture.playback import Playback
from evalkit.capture.session import Session
from evalkit.cassette import reader, refresh, store
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.redact import Redactor
from evalkit.errors import EvalkitError
from evalkit.model import CallSummary, Finding, Run, Suite
from evalkit.runner.protocol import Outcome, Task
from evalkit.runner.worker.target import Target, explain


class Job(NamedTuple):
    task: Task
    cassette: Cassette
    digest: str


def prepare(task: Task) -> Job:
    """Done before the fork, where the reader is warm and no page has to be copied."""
    text = files.read_text(task.cassette) if task.cassette else ""
    cassette = reader.parse(text, files.display_path(task.cassette)) if task.cassette else Cassette()
    return Job(task, cassette, store.digest_of(text))


def begin(suite: Suite, redactor: Redactor, cassette: Cassette, mode: Mode, box: Path) -> Session:
    """Sets the date, the seed and the stand-in keys, and opens the session that answers calls."""
    if mode.live:
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        cassette = cassette._replace(recorded=now, seed=randomness.new_seed())
    else:
        stdlib.start(datetime.fromisoformat(cassette.recorded or "2000-01-01T00:00Z").timestamp(), mode.skew)
        os.environ.update(cassette.secrets)
    task_ids.current.set(task_ids.TaskState(""))
    randomness.start(cassette.seed or 0)
    session.active = Session(suite, redactor, cassette, mode, box)
    return session.active


def run(job: Job, target: Target, startup: Session, inherited: tuple[Finding, ...]) -> Outcome:
    """`startup` is the finished session of the import, and `inherited` its notes."""
    task, cassette, digest = job
    redactor = startup.redactor
    redactor.value(task.input)  # learns its secrets, which the target may echo
    now = begin(startup.suite, redactor, cassette, task.mode, startup.box)
    pid, texts, error = os.getpid(), ("null", "null"), None
    try:
        texts = target.run(task.input)
    except BaseException as raised:
        error = explain(raised)
    if os.getpid() != pid:  # a fork of the target's that returned from it
        os._exit(0)
    findings, seconds = (*inherited, *now.finish()), now.races.now()

    if task.mode.live and now.suite.command:  # it may read the file itself, and CI has none
        for name, value in read_env_file(now.suite.root / ".env").items():
            now.read_variable(name, value)
    recorded = None
    if task.mode.live:
        try:
            recorded = _recorded(now, startup)
        except EvalkitError as problem:
            error = error or str(problem)
    # The folders' names are new in every run.
    box = json.dumps(str(startup.box), ensure_ascii=False)[1:-1]
    output, view = (json.loads(redactor.everywhere(each.replace(box, "<sandbox>"))) for each in texts)
    calls = (
        recorded.calls if recorded else [each.call for each in now.exchanges if isinstance(each, Playback)]
    )
    result = Run(
        task.case,
        output,
        has_output=error is None,
        view=view,
        error=error and redactor.message(error),
        stale=None if task.mode.live else _why_stale(now, findings, failed=bool(error)),
        findings=findings,
        calls=tuple(sorted(map(_summary, calls), key=lambda call: (call.engine, call.request))),
        recorded_at=now.cassette.recorded,
        cassette_digest=digest,
    )
    return Outcome(
        result,
        recorded,
        seconds,
        _waited(now),
        tuple(now.stragglers),
        _fan_out(now),
        now.proxied,
        _unreached(now),
        secrets=redactor.known,
    )


def _recorded(case: Session, startup: Session) -> Cassette:
    # A first pass learns every secret, so that each is also found where it stood earlier.
    for call in (*startup.calls, *case.calls):
        case.redactor.call(call)
        if call.failure and call.failure.kind == "unstorable":
            raise EvalkitError(call.failure.message)
    imported = _cassette(startup)
    return _cassette(case)._replace(startup=imported if imported != Cassette() else None)


def _cassette(of: Session) -> Cassette:
    return Cassette(
        calls=refresh.in_stable_order(map(of.redactor.call, of.calls), of.suite.ignore_request),
        secrets=of.secrets,
        recorded=of.cassette.recorded,
        seed=of.cassette.seed,
        races=of.outcomes,
    )


def _why_stale(now: Session, findings: tuple[Finding, ...], failed: bool) -> str | None:
    reasons = []
    for note, words in (
        ("not_recorded", "not recorded"),
        ("request_changed", "request changed"),
        ("escaped",) * 2,
    ):
        if engines := sorted({finding.engine for finding in findings if finding.note == note}):
            reasons.append(f"{words}: {', '.join(engines)}")
    if now.cassette.calls and not now.exchanges and not failed:
        reasons.append("the cassette has calls and none was played: did a cache outside HOME answer?")
    if now.suite.command and not now.cassette.calls:
        reasons.append(
            "no call was captured: make the command honour HTTPS_PROXY, or give its engine a `base_url_env`"
        )
    return "; ".join(reasons) or None


def _summary(call: Call) -> CallSummary:
    return CallSummary(
        call.engine, str(call.request), call.outcome, len(call.response.body) if call.response else 0
    )


def _unreached(now: Session) -> tuple[str, ...]:
    """Engines that the replay never asked, although nothing was still under way when it ended."""
    played = [each for each in now.exchanges if isinstance(each, Playback)]
    if now.live or not all(each.was_answered for each in played):
        return ()
    answered = {call.engine for call in now.cassette.calls if not call.failure}
    return tuple(sorted(answered - {each.call.engine for each in played}))


def _fan_out(now: Session) -> int:
    live = [each for each in now.exchanges if isinstance(each, LiveCall)]
    changes = [(each.engine, each.started, 1) for each in live] + [
        (each.engine, each.last, -1) for each in live
    ]
    return max(accumulate(change for _, _, change in sorted(changes)), default=0)


def _waited(now: Session) -> dict[int, float]:
    silent = {
        id(each.call): each.waited for each in now.exchanges if isinstance(each, Playback) and each.waited
    }
    return {
        index: silent[id(call)]
        for index, call in enumerate(now.cassette.calls)
        if silent and id(call) in silent
    }
