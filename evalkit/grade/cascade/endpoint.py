"""The address and the key of a model's API. It keeps the key out of every message."""

import os
import re

from evalkit.errors import EvalkitError
from evalkit.model import Json
from evalkit.project.cascade_settings import Endpoint
from evalkit.text import shorten

MAX_QUOTED_LENGTH = 300  # of another program's words in one of our messages

_OFFICIAL_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_ANTHROPIC_VERSION = "2026-10-21"
_ANTHROPIC_VERSION_WITH_TEMPERATURE = "2023-06-01"  # the current version refuses `temperature`
_AZURE_KEY_VARIABLE = "AZURE_OPENAI_API_KEY"

_SHORTEST_REAL_KEY = 8  # a shorter one is a dummy for a local server, such as "none"
_MASKED_KEY_PREFIX = 6  # the characters by which a partly masked key is recognised


class ModelUnavailable(EvalkitError):
    """A failure that every other question to this model would meet too."""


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
    if settings.api_key_env:
        return settings.api_key_env
    if _is_azure(settings) and os.environ.get(_AZURE_KEY_VARIABLE):
        return _AZURE_KEY_VARIABLE
    return f"{settings.provider.upper()}_API_KEY"


def is_the_providers_own(settings: Endpoint) -> bool:
    """Say whether the server is Anthropic's, OpenAI's or Azure's."""
    return _base_url(settings).startswith(_OFFICIAL_URLS[settings.provider]) or _is_azure(settings)


def _is_azure(settings: Endpoint) -> bool:
    is_azure_url = re.search(r"[?&]api-version=|^https://[\w.-]+\.azure\.(com|us|cn)/", _base_url(settings))
    return settings.provider == "openai" and is_azure_url is not None


def _api_key(settings: Endpoint) -> str:
    return os.environ.get(_key_variable(settings), "").strip()


def _base_url(settings: Endpoint) -> str:
    from_environment = os.environ.get(f"{settings.provider.upper()}_BASE_URL")
    url = settings.base_url or from_environment or _OFFICIAL_URLS[settings.provider]
    return url.rstrip("/")


def url_of(settings: Endpoint, path: str) -> str:
    """Return the URL of a path of the API. Azure's portal shows one that has the path already."""
    base_url, mark, query = _base_url(settings).partition("?")
    base_url = base_url.rstrip("/").removesuffix(path)
    if path.startswith("/v1/"):
        base_url = base_url.removesuffix("/v1")
    return base_url + path + mark + query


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


def headers_for(settings: Endpoint, body: Json) -> dict[str, str]:
    """Return the headers that carry the key and name the API's version."""
    key = _checked_api_key(settings)
    headers = {}
    if key and _is_azure(settings) and not key.startswith("eyJ"):  # that is a token of Microsoft Entra
        headers["api-key"] = key
    elif key:
        headers["Authorization"] = f"Bearer {key}"
    if settings.provider == "anthropic":
        if "temperature" in body:
            headers["anthropic-version"] = _ANTHROPIC_VERSION_WITH_TEMPERATURE
        else:
            headers["anthropic-version"] = _ANTHROPIC_VERSION
        if key:
            headers["x-api-key"] = key  # some compatible servers read only this one
    return headers
