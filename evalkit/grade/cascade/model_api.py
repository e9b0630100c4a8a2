"""Sends a request to a model's HTTP API, with retries, and keeps the API key out of every message."""

import os
import random
import re
import threading
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from time import time
from typing import NamedTuple

import requests

from evalkit.errors import EvalkitError
from evalkit.model import Json
from evalkit.project.cascade_settings import Endpoint
from evalkit.text import shorten

MAX_QUOTED_LENGTH = 300  # of another program's words in one of our messages

_OFFICIAL_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_ANTHROPIC_VERSION = "2026-10-21"
_ANTHROPIC_VERSION_WITH_TEMPERATURE = "2023-06-01"  # the current version refuses `temperature`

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

_SHORTEST_REAL_KEY = 8  # a shorter one is a dummy for a local server, such as "none"
_MASKED_KEY_PREFIX = 6  # the characters by which a partly masked key is recognised


class ModelUnavailable(EvalkitError):
    """A failure that every other question to this model would meet too."""


class _Failure(NamedTuple):
    """An attempt that gave no answer."""

    error: EvalkitError
    can_retry: bool = True
    retry_after: float = 0  # the seconds that the server asked us to wait


def post(settings: Endpoint, path: str, body: Json, stop: threading.Event | None) -> Json:
    """Send `body` to a path of the API, and return the reply's JSON. Setting `stop` ends the retries."""
    url = _url(settings, path)
    headers = _headers(settings, body)
    stop = stop or threading.Event()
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
    raise failure.error


def hide_key(text: str, settings: Endpoint) -> str:
    """Replace the API key in a text with the name of its variable.

    Servers echo keys: as they are, escaped, or masked apart from both ends.
    """
    key = _api_key(settings)
    if len(key) < _SHORTEST_REAL_KEY:
        return text
    whole_key = "".join(_pattern_for_character(character) for character in key)
    masked_key = re.escape(key[:_MASKED_KEY_PREFIX]) + r"[\w-]*[*.…]{3,}[\w-]*"
    return re.sub(f"{whole_key}|{masked_key}", f"<{_key_variable(settings)}>", text)


def quote_reply(text: str, settings: Endpoint) -> str:
    """Return a server's words for an error message: one short line in quotes, without the API key."""
    line = " ".join(hide_key(text, settings).split())
    return repr(shorten(line, MAX_QUOTED_LENGTH))


def _pattern_for_character(character: str) -> str:
    """Return a pattern that matches the character, also where it is escaped for JSON or for a URL."""
    if character.isalnum():
        return character
    return rf"(?:\\?{re.escape(character)}|(?i:(?:%|\\u00){ord(character):02x}))"


def _key_variable(settings: Endpoint) -> str:
    return settings.api_key_env or f"{settings.provider.upper()}_API_KEY"


def _api_key(settings: Endpoint) -> str:
    return os.environ.get(_key_variable(settings), "").strip()


def _base_url(settings: Endpoint) -> str:
    from_environment = os.environ.get(f"{settings.provider.upper()}_BASE_URL")
    url = settings.base_url or from_environment or _OFFICIAL_URLS[settings.provider]
    return url.rstrip("/")


def _url(settings: Endpoint, path: str) -> str:
    base_url = _base_url(settings)
    if path.startswith("/v1/"):
        base_url = base_url.removesuffix("/v1")
    return base_url + path


def _checked_api_key(settings: Endpoint) -> str:
    """Return the API key. It may be empty for a server of the user's own, which may need none."""
    key = _api_key(settings)
    variable = _key_variable(settings)
    is_official = _base_url(settings) == _OFFICIAL_URLS[settings.provider]
    if not key and (is_official or settings.api_key_env):
        raise ModelUnavailable(
            f"{variable} is not set. Set it to your API key, or set base_url to a local server."
        )
    if not (key.isascii() and key.isprintable()):
        raise ModelUnavailable(f"{variable} holds characters that no API key has. Set it again.")
    return key


def _headers(settings: Endpoint, body: Json) -> dict[str, str]:
    key = _checked_api_key(settings)
    headers = {}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    if settings.provider == "anthropic":
        if "temperature" in body:
            headers["anthropic-version"] = _ANTHROPIC_VERSION_WITH_TEMPERATURE
        else:
            headers["anthropic-version"] = _ANTHROPIC_VERSION
        if key:
            headers["x-api-key"] = key  # some compatible servers read only this one
    return headers


def _post_once(settings: Endpoint, url: str, headers: dict[str, str], body: Json) -> Json | _Failure:
    """Make one attempt. Return the reply's JSON, or what went wrong."""

    def add_headers(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.update(headers)
        return request

    safe_url = re.sub(r"//.*@", "//", hide_key(url, settings))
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
    error_type = ModelUnavailable if status in _UNAVAILABLE_STATUSES else EvalkitError
    return _Failure(
        error=error_type(message),
        can_retry=status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _RETRIED_STATUSES,
        retry_after=_parse_retry_after(reply.headers.get("Retry-After", "")),
    )


def _parse_retry_after(header: str) -> float:
    """Return the seconds to wait. The header holds either a number of seconds or a date."""
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(header).timestamp() - time()
    return 0


def _back_off(attempt: int) -> float:
    """Return the seconds to wait after a failed attempt. They double with each attempt."""
    seconds: float = min(_FIRST_BACK_OFF * 2**attempt, _LONGEST_BACK_OFF)
    return seconds * random.uniform(_LEAST_SHARE_OF_BACK_OFF, 1)
