"""The one file that talks to a model: the rubric judge, and embeddings. Only `evalkit judge` imports it."""

import os
import random
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from time import time
from typing import Any, NamedTuple

import requests

from evalkit.errors import EvalkitError
from evalkit.grade import similarity
from evalkit.model import Json
from evalkit.project.cascade_settings import Embedding, Endpoint, Judge
from evalkit.project.formats.strict_json import parse_json
from evalkit.text import as_text

_HOMES = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_LONGEST_WAIT = 120
_VERDICT_SCHEMA = {
    "type": "object",
    "properties": {"score": {"type": "number"}, "reason": {"type": "string"}},
    "required": ["score", "reason"],
    "additionalProperties": False,
}


class Verdict(NamedTuple):
    score: float
    reason: str


class Unusable(EvalkitError):
    """A failure that every other question to this model would meet too."""


def judge(
    output: str,
    rubric: str | None,
    settings: Judge,
    *,
    input: Json = None,
    expected: str | None = None,
    stop: threading.Event | None = None,
) -> Verdict:
    """Raises EvalkitError where the model gives no score. Setting `stop` ends the retries."""
    values = {"input": input, "expected": expected, "rubric": rubric, "output": output}
    # One pass, so that the prompt's other braces, and braces inside the values, stay as they are.
    prompt = re.sub(
        r"\{(input|expected|rubric|output)\}",
        lambda match: "" if values[match[1]] is None else as_text(values[match[1]]),
        settings.rubric_prompt,
    )
    body: dict[str, Json] = {"model": settings.model, "messages": [{"role": "user", "content": prompt}]}
    if settings.temperature is not None:
        body["temperature"] = settings.temperature
    ask = _ask_anthropic if settings.provider == "anthropic" else _ask_openai
    try:
        text, ending = ask(settings, body, stop)
    except (KeyError, IndexError, TypeError, AttributeError):
        raise EvalkitError(f"the reply is not in the {settings.provider} API's form") from None
    if ending in ("length", "max_tokens"):
        raise EvalkitError(f"the reply was cut off at {settings.max_tokens} tokens. Raise judge.max_tokens.")
    if ending not in ("stop", "end_turn", "stop_sequence", "eos", None):
        raise EvalkitError(f"the model did not finish its answer: {_quoted(str(ending), settings)}")
    if verdict := _verdict_in(text, output):
        return Verdict(verdict.score, _without_key(verdict.reason, settings))
    raise EvalkitError(
        f'the reply is not one {{"score": 0 to 1, "reason": "…"}} object: {_quoted(text, settings)}'
    )


def _ask_anthropic(settings: Judge, body: dict[str, Json], stop: threading.Event | None) -> tuple[str, Json]:
    body["max_tokens"] = settings.max_tokens
    if isinstance(settings.thinking, str):
        body["thinking"] = {"type": settings.thinking}
    elif settings.thinking:
        body["thinking"] = {"type": "enabled", "budget_tokens": settings.thinking}
    if settings.json_mode:
        body["output_config"] = {"format": {"type": "json_schema", "schema": _VERDICT_SCHEMA}}
    reply = _post(settings, "/v1/messages", body, stop)
    text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
    return text, reply.get("stop_reason")


def _ask_openai(settings: Judge, body: dict[str, Json], stop: threading.Event | None) -> tuple[str, Json]:
    body["max_completion_tokens"] = settings.max_tokens
    if settings.json_mode:
        schema = {"name": "verdict", "strict": True, "schema": _VERDICT_SCHEMA}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    choice = _post(settings, "/chat/completions", body, stop)["choices"][0]
    message = choice["message"]
    ending = "refusal" if message.get("refusal") else choice.get("finish_reason")
    return (message.get("content") or "").strip(), ending


def _verdict_in(reply: str, output: str) -> Verdict | None:
    """One object, perhaps in a code fence or a sentence. With two, nobody knows which was meant."""
    if reply.lstrip().startswith("<think>"):
        reply = reply.partition("</think>")[2]
    text = reply[reply.find("{") : reply.rfind("}") + 1]
    with suppress(EvalkitError, KeyError):
        found = parse_json(text, Path())  # which refuses a repeated key
        score, reason = found["score"], found["reason"]
        if type(score) in (int, float) and 0 <= score <= 1 and isinstance(reason, str):
            verdict = Verdict(float(score), reason.strip())
            return None if _is_quoted(verdict, text, output) else verdict
    return None


def _is_quoted(verdict: Verdict, text: str, output: str) -> bool:
    """Whether these are the candidate's own words, in whatever spacing, quoting and order."""
    reason, text, output = (
        re.sub(r"""\\+[nrt]|[\s"'\\]""", "", each).casefold() for each in (verdict.reason, text, output)
    )
    claimed = map(float, re.findall(r"score[:=](\d*\.?\d+)", output))
    return text in output or (verdict.score in claimed and any(f"reason{s}{reason}" in output for s in ":="))


def resemblance(
    output: str, expected: str, settings: Embedding, stop: threading.Event | None = None
) -> Verdict:
    """The cosine between the two texts' embeddings."""
    if not output.strip():  # hosted models refuse empty text
        return Verdict(0.0, "the output is empty")
    try:
        if settings.provider == "openai":
            body = {"model": settings.model, "input": [output, expected], "encoding_format": "float"}
            left, right = (item["embedding"] for item in _post(settings, "/embeddings", body, stop)["data"])
        else:
            left, right = _embed_here(settings.model, [output, expected])
        return Verdict(similarity.cosine(left, right), "cosine similarity to the expected answer")
    except (KeyError, TypeError, ValueError, OverflowError):
        raise EvalkitError("the model did not give two embeddings of one size") from None


_one_at_a_time = threading.Lock()  # the model already uses every core, and its tokenizer is not thread-safe


def _embed_here(name: str, texts: Sequence[str]) -> list[list[float]]:
    with _one_at_a_time:
        model = _local_model(name)
        if isinstance(model, str):
            raise Unusable(model)
        vectors = []
        for text in texts:
            pieces = _pieces(model, text)
            rows = model.encode(pieces, normalize_embeddings=True, show_progress_bar=False)
            vectors.append((rows.T @ [len(piece) for piece in pieces]).tolist())
        return vectors


def _pieces(model: Any, text: str) -> list[str]:
    """Halves a text until each piece fits: the model would silently ignore all past its window."""
    window = model.max_seq_length
    if not window or len(text) < 2 or window > 10**6:
        return [text]
    if len(text) < 20 * window and len(model.tokenizer(text, verbose=False)["input_ids"]) <= window:
        return [text]
    middle = len(text) // 2
    cut = space if (space := text.rfind(" ", middle // 2, middle)) > 0 else middle
    return _pieces(model, text[:cut]) + _pieces(model, text[cut:])


@cache
def _local_model(name: str) -> Any:
    """The model, or why it cannot be loaded, so that this is tried only once."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        return f"{name} needs sentence-transformers. Run: pip install 'evalkit-replay[embeddings]'"
    try:
        return SentenceTransformer(name)
    except Exception as error:
        return f"cannot load the embedding model {name}: {' '.join(str(error).split())[:300]}"


def _post(settings: Endpoint, path: str, body: Json, stop: threading.Event | None) -> Json:
    home = _HOMES[settings.provider]
    base = (settings.base_url or os.environ.get(f"{settings.provider.upper()}_BASE_URL") or home).rstrip("/")
    url = (base.removesuffix("/v1") if path.startswith("/v1/") else base) + path
    where = re.sub(r"//.*@", "//", _without_key(url, settings))
    variable, key = _key(settings)
    if not key and (base == home or settings.api_key_env):
        raise Unusable(f"{variable} is not set. Set it to your API key, or set base_url to a local server.")
    if not (key.isascii() and key.isprintable()):
        raise Unusable(f"{variable} holds characters that no API key has. Set it again.")

    headers = {"Authorization": f"Bearer {key}"} if key else {}
    if settings.provider == "anthropic":
        # The current version refuses `temperature`, and some compatible servers read only x-api-key.
        headers["anthropic-version"] = "2023-06-01" if "temperature" in body else "2026-10-21"
        headers |= {"x-api-key": key} if key else {}

    def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.update(headers)  # as `auth`, so that ~/.netrc cannot replace them
        return request

    stop = stop or threading.Event()
    for attempt in range(settings.retries + 1):
        wait = min(0.5 * 2**attempt, 30) * random.uniform(0.75, 1)
        try:
            # A redirect would carry the key to another host.
            reply = requests.post(url, json=body, auth=sign, timeout=settings.timeout, allow_redirects=False)
        except requests.ReadTimeout:
            failure = EvalkitError(f"{where} gave no answer in {settings.timeout:g} s")
        except (requests.RequestException, ValueError) as error:
            failure = Unusable(f"cannot reach {where}: {type(error).__name__}")
        else:
            status = reply.status_code
            if status == 200:
                with suppress(ValueError, RecursionError):
                    return reply.json()
            lasting = status in (401, 402, 403, 404, 405, 429) or 300 <= status < 400
            said = f"{where} answered {status}: {_quoted(reply.text, settings)}"
            failure = Unusable(said) if lasting else EvalkitError(said)
            wait = max(wait, _retry_after(reply.headers.get("Retry-After", "")))
            if (status < 500 and status not in (408, 409, 429)) or wait > _LONGEST_WAIT:
                break
        if attempt == settings.retries or stop.wait(wait):
            break
    raise failure


def _retry_after(header: str) -> float:
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(header).timestamp() - time()
    return 0


def _key(settings: Endpoint) -> tuple[str, str]:
    variable = settings.api_key_env or f"{settings.provider.upper()}_API_KEY"
    return variable, os.environ.get(variable, "").strip()


def _without_key(text: str, settings: Endpoint) -> str:
    """Servers echo keys: escaped, or masked but for both ends. A stand-in such as "none" is left alone."""
    variable, key = _key(settings)
    if len(key) < 8:
        return text
    spelled = "".join(
        char if char.isalnum() else rf"(?:\\?{re.escape(char)}|(?i:(?:%|\\u00){ord(char):02x}))"
        for char in key
    )
    return re.sub(rf"{spelled}|{re.escape(key[:6])}[\w-]*[*.…]{{3,}}[\w-]*", f"<{variable}>", text)


def _quoted(text: str, settings: Endpoint) -> str:
    line = " ".join(_without_key(text, settings).split())
    return repr(line if len(line) <= 300 else line[:299] + "…")
