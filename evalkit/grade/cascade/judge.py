"""The rubric judge: asks a language model to score an output, and reads its reply."""

import re
import threading
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.grade.cascade.endpoint import hide_key, quote_reply
from evalkit.grade.cascade.model_api import post
from evalkit.grade.cascade.prompt import fill_prompt
from evalkit.grade.cascade.scores import Rating
from evalkit.grade.cascade.window import TooLong
from evalkit.model import Case, Json
from evalkit.project.cascade_settings import Judge
from evalkit.project.formats.strict_json import parse_json

_RATING_SCHEMA = {
    "type": "object",
    "properties": {"score": {"type": "number"}, "reason": {"type": "string"}},
    "required": ["score", "reason"],
    "additionalProperties": False,
}

# Why a model stopped writing, in the words of both APIs and of compatible servers.
_FINISHED = ("stop", "end_turn", "stop_sequence", "eos", None)
_OUT_OF_TOKENS = ("length", "max_tokens")


def rate_by_rubric(output: str, case: Case, settings: Judge, stop: threading.Event | None = None) -> Rating:
    """Return the model's rating of an output. Raise EvalkitError where the model gives none.

    Setting `stop` ends the retries.
    """
    values = {"input": case.input, "expected": case.expected, "rubric": case.rubric, "output": output}
    return rate(fill_prompt(settings.rubric_prompt, values), output, settings, stop)


def rate_by_context(
    output: str, context: str, case: Case, settings: Judge, stop: threading.Event | None = None
) -> Rating:
    """Return the model's rating of how well `context` supports an output. The context is sent whole."""
    values = {"input": case.input, "context": context, "output": output}
    return rate(fill_prompt(settings.grounded_prompt, values), f"{context}\n{output}", settings, stop)


def rate(
    prompt: str, graded_text: str, settings: Judge, stop: threading.Event | None, highest: int = 1
) -> Rating:
    """Return the model's answer to a prompt that asks for a score from 0 to `highest`, and a reason."""
    reply = _ask(prompt, settings, stop)
    rating = _parse_rating(reply, graded_text, highest)
    if rating is None:
        expected = f'{{"score": 0 to {highest}, "reason": "…"}}'
        raise EvalkitError(f"the reply is not one {expected} object: {quote_reply(reply, settings)}")
    return Rating(rating.score, hide_key(rating.reason, settings))


def _ask(prompt: str, settings: Judge, stop: threading.Event | None) -> str:
    """Return the text of the model's reply. Raise EvalkitError unless the model finished it."""
    body: dict[str, Json] = {"model": settings.model, "messages": [{"role": "user", "content": prompt}]}
    if settings.temperature is not None:
        body["temperature"] = settings.temperature
    try:
        if settings.provider == "anthropic":
            text, stop_reason = _ask_anthropic(settings, body, stop)
        else:
            text, stop_reason = _ask_openai(settings, body, stop)
    except TooLong as error:
        raise EvalkitError(
            f"the prompt of {len(prompt):,} characters is too long for {settings.model}, and is never cut. "
            f"Use a model with a larger window: {error}"
        ) from None
    except (KeyError, IndexError, TypeError, AttributeError):
        raise EvalkitError(
            f"the reply is not in the format of the {settings.provider} API. "
            "Check judge.provider and judge.base_url."
        ) from None
    if stop_reason in _OUT_OF_TOKENS:
        raise EvalkitError(f"the reply was cut off at {settings.max_tokens} tokens. Raise judge.max_tokens.")
    if stop_reason not in _FINISHED:
        raise EvalkitError(f"the model did not finish its answer: {quote_reply(str(stop_reason), settings)}")
    return text


def _ask_anthropic(settings: Judge, body: dict[str, Json], stop: threading.Event | None) -> tuple[str, Json]:
    """Call the Messages API. Return the reply's text, and why the model stopped."""
    body["max_tokens"] = settings.max_tokens
    if isinstance(settings.thinking, str):
        body["thinking"] = {"type": settings.thinking}
    elif settings.thinking:
        body["thinking"] = {"type": "enabled", "budget_tokens": settings.thinking}
        if settings.max_tokens <= settings.thinking:  # the API counts the thinking as part of the reply
            body["max_tokens"] += settings.thinking
    if settings.json_mode:
        body["output_config"] = {"format": {"type": "json_schema", "schema": _RATING_SCHEMA}}
    reply = post(settings, "/v1/messages", body, stop, texts=[body["messages"][0]["content"]])
    return _text_of_blocks(reply["content"]), reply.get("stop_reason")


def _ask_openai(settings: Judge, body: dict[str, Json], stop: threading.Event | None) -> tuple[str, Json]:
    """Call the Chat Completions API. Return the reply's text, and why the model stopped."""
    body["max_completion_tokens"] = settings.max_tokens
    if settings.json_mode:
        schema = {"name": "verdict", "strict": True, "schema": _RATING_SCHEMA}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    reply = post(settings, "/chat/completions", body, stop, texts=[body["messages"][0]["content"]])
    choice = reply["choices"][0]
    message = choice["message"]
    content = message.get("content") or ""
    text = _text_of_blocks(content) if isinstance(content, list) else content.strip()
    if message.get("refusal"):
        return text, "refusal"
    return text, choice.get("finish_reason")


def _text_of_blocks(blocks: list[Json]) -> str:
    """Return a reply's text, without its thinking."""
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def _parse_rating(reply: str, output: str, highest: int = 1) -> Rating | None:
    """Return the rating in a reply: one JSON object, perhaps in a code fence or a sentence.

    A reply with two objects gives None, because nobody knows which one was meant.
    """
    if reply.lstrip().startswith("<think>"):
        reply = reply.partition("</think>")[2]
    elif reply.lstrip().startswith("[THINK]"):  # Mistral's models on a local server
        reply = reply.partition("[/THINK]")[2]
    json_text = reply[reply.find("{") : reply.rfind("}") + 1]
    try:
        fields = parse_json(json_text, Path())  # this refuses a repeated key
        score, reason = fields["score"], fields["reason"]
    except (EvalkitError, KeyError):
        return None
    is_score = type(score) in (int, float) and 0 <= score <= highest
    if not is_score or not isinstance(reason, str):
        return None
    rating = Rating(float(score), reason.strip())
    if _is_copied_from_output(rating, json_text, output):
        return None
    return rating


def _is_copied_from_output(rating: Rating, json_text: str, output: str) -> bool:
    """Say whether the model only repeated a rating that the output gave itself.

    The spacing, the quoting and the order of the two fields may differ.
    """
    output = _without_spaces_and_quotes(output)
    if _without_spaces_and_quotes(json_text) in output:
        return True
    claimed_scores = [float(number) for number in re.findall(r"score[:=](\d*\.?\d+)", output)]
    if rating.score not in claimed_scores:
        return False
    reason = _without_spaces_and_quotes(rating.reason)
    return f"reason:{reason}" in output or f"reason={reason}" in output


def _without_spaces_and_quotes(text: str) -> str:
    """Remove white space, quotes and the escapes of both, and fold the case."""
    return re.sub(r"""\\+[nrt]|[\s"'\\]""", "", text).casefold()
