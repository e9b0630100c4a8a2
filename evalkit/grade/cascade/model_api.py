"""Sends a request to a model's HTTP API, with retries."""

import random
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from time import time
from typing import NamedTuple

import requests

from evalkit.errors import EvalkitError
from evalkit.grade.cascade.endpoint import (
    ModelUnavailable,
    headers_for,
    hide_key,
    is_the_providers_own,
    quote_reply,
    url_of,
)
from evalkit.grade.cascade.window import TooLong, Window
from evalkit.model import Json
from evalkit.project.cascade_settings import Endpoint

# Seconds between two attempts.
_FIRST_BACK_OFF = 0.5
_LONGEST_BACK_OFF = 30
_LONGEST_RETRY_AFTER = 120  # a server that asks for more gets no further attempt
_LEAST_SHARE_OF_BACK_OFF = 0.75  # the share is random, so that threads do not all try again at once

_RETRIED_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)  # and 5xx
_UNAVAILABLE_STATUSES = (
    *range(300, 400),  # redirects, which are never followed
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.PAYMENT_REQUIRED,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.NOT_FOUND,
    HTTPStatus.METHOD_NOT_ALLOWED,
    HTTPStatus.TOO_MANY_REQUESTS,
)

_REFUSED_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)

# Fields that some compatible servers refuse, each with the name to try next. None: it can be left out.
_OTHER_NAMES = {"max_completion_tokens": "max_tokens", "encoding_format": None}
_refused_fields: dict[tuple[str, str], frozenset[str]] = {}  # by URL and model

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large|many tokens)|(maximum|max) (input|allowed|tokens per)"
    r"|exceed(s|ing) (the )?max|(less|fewer) than \d+ tokens",
    re.IGNORECASE,
)
_SMALLEST_EMBEDDING_WINDOW = 250  # tokens
_SMALLEST_JUDGE_WINDOW = 500
_windows: dict[tuple[str, str], Window] = {}  # by URL and model


class _Failure(NamedTuple):
    """An attempt that gave no answer."""

    error: EvalkitError
    can_retry: bool = True
    retry_after: float = 0  # the seconds that the server asked us to wait
    refused_fields: frozenset[str] = frozenset()


def post(
    settings: Endpoint,
    path: str,
    body: dict[str, Json],
    stop: threading.Event | None,
    *,
    texts: Sequence[str],
) -> Json:
    """Send `body` to a path of the API, and return the reply's JSON. Setting `stop` ends the retries.

    Raise TooLong where the server refuses the `texts` in it as too long, or shows that it has cut them.
    """
    url = url_of(settings, path)
    reply = _post_known_fields(settings, url, body, stop)
    if not is_the_providers_own(settings):  # those refuse a text that does not fit
        least = _SMALLEST_EMBEDDING_WINDOW if "input" in body else _SMALLEST_JUDGE_WINDOW
        window = _windows.setdefault((url, settings.model), Window(least))
        window.require_all_read(
            texts, reply, lambda text: _post_known_fields(settings, url, _with_text(body, text), stop)
        )
    return reply


def _post_known_fields(
    settings: Endpoint, url: str, body: dict[str, Json], stop: threading.Event | None
) -> Json:
    """Send a body, and again without the fields that the server refuses."""
    while True:
        refused = _refused_fields.get((url, settings.model), frozenset())
        outcome = _post_with_retries(settings, url, _without(refused, body), stop or threading.Event())
        if not isinstance(outcome, _Failure):
            return outcome
        if outcome.refused_fields.intersection(body) <= refused:
            raise outcome.error
        _refused_fields[url, settings.model] = refused | outcome.refused_fields


def _without(refused: frozenset[str], body: dict[str, Json]) -> dict[str, Json]:
    """Return the body with each refused field under its other name, or left out."""
    names = {name: _OTHER_NAMES[name] if name in refused else name for name in body}
    return {new_name: body[name] for name, new_name in names.items() if new_name}


def _with_text(body: dict[str, Json], text: str) -> dict[str, Json]:
    if "input" in body:
        return {**body, "input": [text]}
    return {**body, "messages": [{"role": "user", "content": text}]}


def _post_with_retries(settings: Endpoint, url: str, body: Json, stop: threading.Event) -> Json | _Failure:
    headers = headers_for(settings, body)
    for attempt in range(settings.retries + 1):
        outcome = _post_once(settings, url, headers, body)
        if not isinstance(outcome, _Failure):
            return outcome
        failure = outcome
        if not failure.can_retry or attempt == settings.retries:
            break
        wait = max(_back_off(attempt), failure.retry_after)
        if wait > _LONGEST_RETRY_AFTER or stop.wait(wait):
            break
    return failure


def _post_once(settings: Endpoint, url: str, headers: dict[str, str], body: Json) -> Json | _Failure:
    """Make one attempt. Return the reply's JSON, or what went wrong."""

    def add_headers(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.update(headers)
        return request

    safe_url = re.sub(r"//.*@", "//", hide_key(url.partition("?")[0], settings))
    try:
        reply = requests.post(
            url,
            json=body,
            auth=add_headers,  # and not `headers`, which ~/.netrc could replace
            timeout=settings.timeout,
            allow_redirects=False,  # a redirect would carry the key to another host
        )
    except requests.ReadTimeout:
        return _Failure(EvalkitError(f"{safe_url} gave no answer in {settings.timeout:g} s"))
    except (requests.RequestException, ValueError) as error:
        return _Failure(ModelUnavailable(f"cannot reach {safe_url}: {type(error).__name__}"))
    if reply.status_code == HTTPStatus.OK:
        with suppress(ValueError, RecursionError):
            return reply.json()
    return _failure_from_reply(reply, safe_url, settings)


def _failure_from_reply(reply: requests.Response, safe_url: str, settings: Endpoint) -> _Failure:
    status = reply.status_code
    message = f"{safe_url} answered {status}: {quote_reply(reply.text, settings)}"
    if status in _UNAVAILABLE_STATUSES:
        error: EvalkitError = ModelUnavailable(message)
    elif status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or _says_too_long(reply):
        return _Failure(TooLong(message), can_retry=False)
    else:
        error = EvalkitError(message)
    can_retry = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _RETRIED_STATUSES
    refused = [name for name in _OTHER_NAMES if status in _REFUSED_STATUSES and name in reply.text]
    return _Failure(
        error=error,
        can_retry={"true": True, "false": False}.get(reply.headers.get("x-should-retry", ""), can_retry),
        retry_after=_parse_retry_after(reply.headers),
        refused_fields=frozenset(refused),
    )


def _says_too_long(reply: requests.Response) -> bool:
    may_be = reply.status_code in (*_REFUSED_STATUSES, HTTPStatus.INTERNAL_SERVER_ERROR)  # llama.cpp's is 500
    is_about_the_reply = re.search(r"max_(completion_)?tokens\b", reply.text)
    return may_be and not is_about_the_reply and _TOO_LONG.search(reply.text) is not None


def _parse_retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds to wait. A header holds milliseconds, seconds or a date."""
    with suppress(ValueError):
        return float(headers.get("retry-after-ms", "")) / 1000
    header = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(header).timestamp() - time()
    return 0


def _back_off(attempt: int) -> float:
    """Return the seconds to wait after a failed attempt. They double with each attempt."""
    seconds: float = min(_FIRST_BACK_OFF * 2**attempt, _LONGEST_BACK_OFF)
    return seconds * random.uniform(_LEAST_SHARE_OF_BACK_OFF, 1)
