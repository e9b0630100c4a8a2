"""Keeps what belongs to one machine out of cassettes and outputs: its folders and addresses.

A cassette is written with a marker in place of each, and read with this machine's own put back.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote

from evalkit.cassette.calls import Call, Cassette, Headers
from evalkit.model import Engine, Suite

_MARKER_START = "__EVALKIT_"
_COMMON_FOLDER_DEPTH = 3  # a folder such as /app or /usr/src/app may also appear in data, by chance


def local_engines(suite: Suite) -> dict[str, Engine]:
    """Return the engines whose `base_url_env` points somewhere else than their `url`, with that address."""
    moved = {}
    for name, engine in suite.engines.items():
        address = os.environ.get(engine.base_url_env, "") if engine.base_url_env else ""
        if "://" in address and address.rstrip("/") != engine.url.rstrip("/"):
            moved[name] = Engine(address.rstrip("/"))
    return moved


def point_at_declared_engines(suite: Suite, recorded_variables: tuple[str, ...]) -> None:
    """Set each `base_url_env` to its engine's `url` for a replay, if it is set here or was when recording."""
    for engine_name, engine in suite.engines.items():
        name = engine.base_url_env
        if name and name in os.environ and engine_name in suite.live_engines:
            continue
        if name and (name in os.environ or name in recorded_variables):
            keeps_slash = os.environ.get(name, engine.url).endswith("/")
            os.environ[name] = engine.url.rstrip("/") + ("/" if keeps_slash else "")


def without_copy(text: str, suite: Suite) -> str:
    """Return text with the project's own folder in place of the copy that this worker runs in, if it does."""
    if suite.copied_from:
        real_spellings = _markers(suite.copied_from, "PROJECT")
        for spelling, marker in _spellings(suite.root, "PROJECT").items():
            text = text.replace(spelling, real_spellings[marker])
    return text


class LocalPlaces:
    """The project's folder, the sandbox and the engines' addresses, as they are now."""

    def __init__(self, suite: Suite, sandbox: Path) -> None:
        self._suite = suite
        self._root = suite.copied_from or suite.root
        self._sandbox = sandbox
        self._addresses = {  # this machine's → the declared one
            engine.url: suite.engines[name].url.rstrip("/") for name, engine in local_engines(suite).items()
        }

    def to_stored(self, cassette: Cassette) -> Cassette:
        """Return the cassette as any machine can replay it."""
        return _map_texts(cassette, self._without_places)

    def to_local(self, cassette: Cassette) -> Cassette:
        """Return a stored cassette as if it had been recorded here."""
        if cassette.version == 1 and self._suite.copied_from:  # it holds the project's folder as it is
            cassette = _map_texts(cassette, self._without_root)
        if not self._addresses and not any(map(_has_marker, cassette.calls)):
            return cassette
        return _map_texts(cassette, self._with_places)

    def in_output(self, json_text: str, stored: Cassette) -> str:
        """Return an output's JSON with `<project>` for the project's folder, and the declared addresses.

        Where the `stored` answers hold the folder's name, they came from another machine and it is only data.
        """
        json_text = self._with_declared_addresses(json_text)
        root = json.dumps(str(self._root), ensure_ascii=False)[1:-1]
        if root not in json_text:
            return json_text
        if any(call.response and os.fsencode(self._root) in call.response.body for call in stored.calls):
            return json_text
        return self._replace_root(json_text, root, "<project>")

    def _without_places(self, text: str) -> str:
        text = self._with_declared_addresses(text)
        for spelling, marker in _spellings(self._sandbox, "SANDBOX").items():
            text = text.replace(spelling, marker)
        return self._without_root(without_copy(text, self._suite))

    def _without_root(self, text: str) -> str:
        for spelling, marker in _spellings(self._root, "PROJECT").items():
            if spelling in text:
                text = self._replace_root(text, spelling, marker)
        return text

    def _with_places(self, text: str) -> str:
        for local, declared in self._addresses.items():
            text = _replace_address(text, declared, local)
        if _MARKER_START in text:
            for folder, name in ((self._sandbox, "SANDBOX"), (self._suite.root, "PROJECT")):
                for marker, spelling in _markers(folder, name).items():
                    text = text.replace(marker, spelling)
        return text

    def _with_declared_addresses(self, text: str) -> str:
        for local, declared in self._addresses.items():
            text = _replace_address(text, local, declared)
        return text

    def _replace_root(self, text: str, spelling: str, replacement: str) -> str:
        is_common = len(self._root.parts) - 1 <= _COMMON_FOLDER_DEPTH

        def replace(found: re.Match[str]) -> str:
            if is_common and not self._is_real_path(text, found):
                return found[0]
            return replacement

        return re.sub(re.escape(spelling) + r"(?![\w-]|\.\w)", replace, text)

    def _is_real_path(self, text: str, found: re.Match[str]) -> bool:
        """Say whether the folder's name starts a path here, and that path leads to something in it."""
        before = text[max(found.start() - 3, 0) : found.start()]
        if re.search(r"[\w.-]$", before) and not re.search(r"(\\[nrt]|%[0-9A-F]{2})$", before):
            return False
        after = unquote(text[found.end() : found.end() + 255])
        first_step = re.match(r"/([\w.-]*\w)", after)
        if first_step is None:
            return len(self._root.parts) > 2
        return any(name.startswith(first_step[1]) for name in os.listdir(self._root))


def _markers(folder: Path, name: str) -> dict[str, str]:
    """Return each marker of a folder, with the spelling that it is put back as."""
    path = str(folder)
    return {
        f"{_MARKER_START}{name}__": path,
        f"{_MARKER_START}{name}_JSON__": json.dumps(path)[1:-1],
        f"{_MARKER_START}{name}_URL__": quote(path, safe="", errors="surrogateescape"),
    }


def _spellings(folder: Path, name: str) -> Mapping[str, str]:
    """Return each way that a program writes a folder, with its marker."""
    spellings: dict[str, str] = {}
    for marker, spelling in _markers(folder, name).items():
        spellings.setdefault(spelling, marker)
    in_form = quote_plus(str(folder), errors="surrogateescape")
    spellings.setdefault(in_form, f"{_MARKER_START}{name}_URL__")
    return spellings


def _replace_address(text: str, old: str, new: str) -> str:
    if old not in text:
        return text
    return re.sub(re.escape(old) + r"(?![\w-]|[.:]\w)", lambda _: new, text)


def _has_marker(call: Call) -> bool:
    marker = _MARKER_START.encode()
    if _MARKER_START in call.request.url or marker in call.request.body:
        return True
    if call.response and marker in call.response.body:
        return True
    headers = call.request.headers + (call.response.headers if call.response else ())
    return any(_MARKER_START in value for _, value in headers)


def _map_texts(cassette: Cassette, change: Callable[[str], str]) -> Cassette:
    """Return the cassette with `change` applied to each URL, header and body that is text."""

    def body(data: bytes) -> bytes:
        if b"\0" in data:  # binary formats hold lengths, which another path would break
            return data
        return change(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")

    def headers(pairs: Headers) -> Headers:
        return tuple((name, change(value)) for name, value in pairs)

    calls = []
    for call in cassette.calls:
        request, response = call.request, call.response
        url = change(request.url)
        request = request._replace(url=url, headers=headers(request.headers), body=body(request.body))
        if response and not response.opaque:
            response = response._replace(headers=headers(response.headers), body=body(response.body))
        calls.append(call._replace(request=request, response=response))
    return cassette._replace(calls=tuple(calls))
