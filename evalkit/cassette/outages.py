"""Detects engines that are out of service, so that recording again does not replace good answers."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from evalkit.cassette.calls import DNS_ENGINE, Call, Cassette
from evalkit.cassette.protocols import is_turn
from evalkit.cassette.secrets.contraries import numbers_in
from evalkit.cassette.secrets.fields import ACCOUNT
from evalkit.cassette.secrets.stand_ins import MARK, PLACEHOLDER

NOT_CALLED = "was not called this time"

_KINDS_WITH_STATUS = ("http", "grpc")
_FIRST_CLIENT_ERROR = 400
_FIRST_SERVER_ERROR = 500
# Like a server error, these say that the service cannot be used, and not that one page is gone.
_OUTAGE_STATUSES = (401, 403, 407, 408, 429)

# A call hung if it was silent for this many times as long as the slowest answer took, and the margin.
_HANG_FACTOR = 3
_HANG_MARGIN_MS = 200

# Cookies that Cloudflare and the load balancers of AWS, Azure and Google set. They grant no access.
_ROUTING_COOKIE = re.compile(r"_*cf|awsalb|arraffinity|gclb", re.IGNORECASE)


def lost_engines(old: Cassette, new: Cassette, guess: str = "did a cache answer?") -> dict[str, str]:
    """Return the engines that answered in `old` and do not in `new`, each with what happened instead.

    `new` must have its outages marked. `guess` says why an engine may not have been called.
    """
    lost = _engines_with_lost_answers(old, new)
    calls = _without_known_outages(old, new)
    # A whole engine is lost if it only fails. One of its paths is lost only by an outage: a page may be gone.
    for group_of, is_failure in ((_engine, _is_any_error), (_endpoint, is_outage)):
        old_groups = _group(_needed_calls(old), group_of)
        for name, new_calls in _group(calls, group_of).items():
            if _stopped_answering(old_groups.get(name, []), new_calls, is_failure):
                last_call = new_calls[-1]
                lost[last_call.engine] = f"now it only fails ({_outcome(last_call)})"
    lost |= _engines_not_called(old, new, guess)
    return dict(sorted(lost.items()))


def with_outages_marked(old: Cassette | None, new: Cassette) -> Cassette:
    """Return `new` with a mark on each answer that only those in `old` show to be an outage."""
    from evalkit.cassette.hidden_errors import wrong_form  # every worker would pay for it

    if old is None:
        return new
    by_request = _group(old.every_call, _exact_request)
    by_endpoint = _group(old.every_call, _endpoint)

    def marked(call: Call) -> Call:
        earlier = by_request.get(_exact_request(call)) or by_endpoint.get(_endpoint(call), [])
        return call._replace(outage=wrong_form(call, earlier) or "") if earlier else call

    if new.startup:
        new = new._replace(startup=with_outages_marked(old, new.startup))
    return new._replace(calls=tuple(map(marked, new.calls)))


def failing_engines(calls: Iterable[Call]) -> dict[str, str]:
    """Return the engines whose every call met an outage, each with the outcome of its last call."""
    failing = {}
    for engine, engine_calls in _group(calls, _engine).items():
        if all(map(is_outage, engine_calls)):
            failing[engine] = _outcome(engine_calls[-1])
    return failing


def unanswered(calls: Iterable[Call]) -> list[Call]:
    """Return the last attempt at each request whose every attempt met an outage."""
    return [
        attempts[-1] for attempts in _group(calls, _exact_request).values() if all(map(is_outage, attempts))
    ]


def reusable_calls(calls: Iterable[Call]) -> list[Call]:
    """Return the recorded calls that `record --missing` may play in place of live ones.

    A request that never got an answer is left out. So is one whose answer held a new secret, since the
    program would send that secret's stand-in to a live service.
    """
    reusable = []
    for attempts in _group(calls, _exact_request).values():
        was_answered = any(map(_is_usable, attempts))
        if was_answered and not any(map(hands_out_secret, attempts)) and not is_turn(attempts[0]):
            reusable += attempts
    return reusable


def is_outage(call: Call) -> bool:
    """Return whether a recorded call's outcome says that its engine cannot be used at present."""
    if _hidden_outage(call):
        return True
    if call.kind in _KINDS_WITH_STATUS and call.response:
        status = call.response.status
        return status in _OUTAGE_STATUSES or status >= _FIRST_SERVER_ERROR
    return _has_failed(call)


def _is_usable(call: Call) -> bool:
    return call.response is not None and not is_outage(call)


def _hidden_outage(call: Call) -> str | None:
    """Return what makes an outage of an answer whose status is one of success."""
    from evalkit.cassette.hidden_errors import reported_error  # every worker would pay for it

    return call.outage or reported_error(call)


def _outcome(call: Call) -> str:
    hidden = _hidden_outage(call)
    return f"{call.outcome}, with {hidden}" if hidden else call.outcome


def _engines_with_lost_answers(old: Cassette, new: Cassette) -> dict[str, str]:
    """Return the engines that answered some request before, and now answer that request with an outage."""
    old_attempts = _group(_needed_calls(old), _exact_request)
    lost = {}
    for request, attempts in _group(new.every_call, _exact_request).items():
        is_out = all(call.response and is_outage(call) for call in attempts)
        if is_out and any(map(_is_good_answer, old_attempts.get(request, []))):
            lost[attempts[-1].engine] = f"now a request fails ({_outcome(attempts[-1])})"
    return lost


def _without_known_outages(old: Cassette, new: Cassette) -> list[Call]:
    """Return the new calls, apart from those whose request got nothing but a hidden error before, too."""
    old_attempts = _group(old.every_call, _exact_request)
    known = {request for request, attempts in old_attempts.items() if all(map(_hidden_outage, attempts))}
    return [call for call in new.every_call if _exact_request(call) not in known]


def _is_good_answer(call: Call) -> bool:
    return _is_usable(call) and not _has_failed(call)


def _is_any_error(call: Call) -> bool:
    return _has_failed(call) or is_outage(call)


def _has_failed(call: Call) -> bool:
    """Return whether a call got an error status, or failed before it got any answer."""
    response = call.response
    if call.kind in _KINDS_WITH_STATUS and response:
        return response.status >= _FIRST_CLIENT_ERROR
    if response and response.body:  # a function gave a value
        return False
    return call.failure is not None and call.failure.kind != "abandoned"


def _stopped_answering(
    old_calls: list[Call], new_calls: list[Call], is_failure: Callable[[Call], bool]
) -> bool:
    """Return whether some old call was answered, and every new one failed or hung."""
    answered = [call for call in old_calls if _is_good_answer(call)]
    if not answered:
        return False
    slowest = max(call.timing.latency + call.timing.transfer for call in answered)
    return all(is_failure(call) or _has_hung(call, slowest) for call in new_calls)


def _has_hung(call: Call, slowest_answer_ms: int) -> bool:
    """Tell a call that hung, which is an outage, from one that only lost a race."""
    limit = _HANG_FACTOR * slowest_answer_ms + _HANG_MARGIN_MS
    return call.response is None and call.timing.silence > limit


def _engines_not_called(old: Cassette, new: Cassette, guess: str) -> dict[str, str]:
    """Return the engines that are no longer called, each with the likely cause."""
    missing_variables = sorted(_secret_variables(old) - _secret_variables(new))
    reason = f"{', '.join(missing_variables)} is not set" if missing_variables else guess
    answered_before = {call.engine for call in _needed_calls(old) if call.response}
    still_called = {call.engine for call in new.every_call}
    not_called = answered_before - still_called - {DNS_ENGINE}
    return dict.fromkeys(not_called, f"{NOT_CALLED} ({reason})")


def _needed_calls(cassette: Cassette) -> list[Call]:
    """Return the calls without the downloads of models, which a warm cache makes unnecessary."""
    return [call for call in cassette.every_call if not call.model_cache]


def hands_out_secret(call: Call) -> bool:
    """Return whether the response holds a secret that the request did not."""
    if not call.response:
        return False
    header_values = [value for _, value in call.response.headers if not _ROUTING_COOKIE.match(value)]
    received = PLACEHOLDER.finditer(f"{header_values}{call.response.body!r}")
    new = {match[1] for match in received if not match[1].startswith(f"{ACCOUNT}.")}
    stand_ins = [*(MARK + name for name in new), *numbers_in(call.response.body.decode("latin-1"))]
    return any(stand_in not in repr(call.request) for stand_in in stand_ins)


def _secret_variables(cassette: Cassette) -> set[str]:
    names = set(cassette.secrets)
    if cassette.startup:
        names.update(cassette.startup.secrets)
    return names


def _engine(call: Call) -> str:
    return call.engine


def _endpoint(call: Call) -> str:
    return f"{call.engine} {call.request.method} {urlsplit(call.request.url).path}"


def _exact_request(call: Call) -> str:
    return repr(call.request)


def _group(calls: Iterable[Call], group_of: Callable[[Call], str]) -> dict[str, list[Call]]:
    groups = defaultdict(list)
    for call in calls:
        groups[group_of(call)].append(call)
    return groups
