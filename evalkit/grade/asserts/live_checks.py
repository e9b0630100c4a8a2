"""Lets asserts judge what the live program would have said, where a replay has only a secret's stand-in.

While the secrets are at hand, `record` notes how each assert went, and which secrets it can tell from their
stand-ins. The notes hold no secret, and no digest of one.
"""

import hashlib
import json
from collections.abc import Mapping

from evalkit.cassette.secrets.stand_ins import MARK
from evalkit.grade.asserts.suite_asserts import Asserts
from evalkit.model import Case, Check, Json, Run
from evalkit.project.assert_names import TOOL_OPERATORS, operator_of
from evalkit.text import as_text

LiveChecks = Mapping[str, tuple[str, ...]]  # see `Cassette.live_checks`

_HELD, _FAILED = "held", "failed"
# These look for a text, so whether a secret matters to them can be found from the secret alone.
_SEARCHES = ("contains", "icontains", "contains-any", "contains-all", "regex", "starts-with", "equals")
_MAX_SECRETS_TRIED = 200  # one by one, for each assert
_KEY_LENGTH = 12


def note_live_checks(
    asserts: Asserts, case: Case, live: Json, run: Run, secrets: Mapping[str, str]
) -> LiveChecks:
    """Return the notes on a case's asserts. `live` is the run's output with its `secrets` still in it."""
    replayed = run.output
    shows_secret = MARK in as_text(replayed) or any(each in as_text(replayed) for each in secrets.values())
    notes: dict[str, tuple[str, ...]] = {}
    for check in asserts.check(case, live, run):
        if _sees_no_secret(check):
            continue
        seen = _stand_ins_seen(asserts, case, check, secrets)
        if seen is not None and (seen or shows_secret):
            notes[_key(check.text)] = seen
        if shows_secret:
            notes[_verdict_key(asserts, check, run)] = (_HELD if check.passed else _FAILED,)
    return notes


def as_live(asserts: Asserts, check: Check, run: Run) -> Check | None:
    """Return how an assert goes on the live output behind a replayed one, or None if that is not known."""
    if _sees_no_secret(check):
        return check
    notes = run.live_checks or {}
    verdict = notes.get(_verdict_key(asserts, check, run))
    if verdict:
        held = verdict == (_HELD,)
        return check if held == check.passed else _with_state(check, held)
    text = as_text(run.output)
    seen = notes.get(_key(check.text))
    if seen is None:  # the assert is newer than the recording, or it may look at anything
        is_found = check.op in _SEARCHES and check.passed  # so it holds whatever the secrets are
        return check if is_found or MARK not in text or check.op == "is-json" else None
    if not any(stand_in in text for stand_in in seen):
        return check
    return _with_state(check, held=False) if check.op.startswith("not-") else None


def _sees_no_secret(check: Check) -> bool:
    """Say whether a model decides the assert, or it does not read the output."""
    return check.passed is None or operator_of(check.text) in TOOL_OPERATORS


def _verdict_key(asserts: Asserts, check: Check, run: Run) -> str:
    """Return a key for all that an assert's verdict rests on."""
    if not asserts.reads_calls(check.text):
        return _key(check.text, run.output)
    calls = [(call.engine, call.request, call.outcome) for call in run.calls_in_order]
    return _key(check.text, run.output, calls)


def _stand_ins_seen(
    asserts: Asserts, case: Case, check: Check, secrets: Mapping[str, str]
) -> tuple[str, ...] | None:
    """Return the stand-ins of the secrets that matter to an assert, or None if that cannot be found out."""
    if check.op.removeprefix("not-") not in _SEARCHES:
        return None
    alone = case._replace(asserts=(check.text,))

    def holds_on(text: str) -> bool:
        return bool(asserts.check(alone, text)[0].passed)

    seen = {stand_in for secret, stand_in in secrets.items() if secret in check.text}
    without_secret = holds_on("")
    if len(secrets) <= _MAX_SECRETS_TRIED:
        seen.update(stand_in for secret, stand_in in secrets.items() if holds_on(secret) != without_secret)
    elif holds_on("\n".join(secrets)) != without_secret:
        return None
    return tuple(sorted(seen))


def _with_state(check: Check, held: bool) -> Check:
    return check._replace(
        passed=held, why=None if held else "the live output has a secret where this has its stand-in"
    )


def _key(*parts: Json) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:_KEY_LENGTH]
