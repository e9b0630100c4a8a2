"""Puts together what a case's models were given, which is what `grounded` holds the answer against."""

import json
import re
from collections.abc import Iterator, Sequence

from evalkit.cassette.model_apis.prompts import continuation_of
from evalkit.grade.asserts.check_process import CheckError
from evalkit.model import Message, ModelCall

_LEFT_OUT = "[the model's own words, left out]"
# Up to the end of a sentence, a line, a label, a tag or a JSON string: a program may paste it in any of them.
_PHRASE = re.compile(r"""\\[nrt]|(\w[^\n\r\t"<>\\:.!?。]*)""")
_SHORTEST_OWN_PHRASE = 12  # characters; a shorter one may well stand in a document too


def context_of(model_calls: Sequence[ModelCall]) -> str:
    """Return each distinct instruction, message and tool result, in order, without the models' own words.

    A mark with a digest stands for what is no text. Raise CheckError where the requests do not hold it.
    """
    calls = [call for call in model_calls if call.is_language_model]
    if not calls:
        raise CheckError("the case made no call to a language model, so nothing can support its answer")
    own_words = _OwnWords()
    texts: dict[str, str] = {}  # as it was sent → as the judge gets it
    for call, given in _with_given(calls):
        _require_whole_context(call)
        for message in given:
            if message.role != "assistant" and message.text not in texts:
                texts[message.text] = own_words.removed_from(message.text)
        own_words.learn(call)
    return "\n\n".join(texts.values())


def require_only_text(model_calls: Sequence[ModelCall]) -> None:
    """Raise CheckError if a model was given more than the judge is, which may support what seems made up."""
    for _, given in _with_given([call for call in model_calls if call.is_language_model]):
        if any(message.role == "unread" for message in given):
            raise CheckError(
                "a model was given an image, a file or a kept conversation, which the judge is not shown. "
                "Use judge:RUBRIC"
            )


def _with_given(calls: Sequence[ModelCall]) -> Iterator[tuple[ModelCall, list[Message]]]:
    """Yield each call with its messages. A conversation that began in the case needs no mark."""
    own_conversations = set()
    for call in calls:
        yield call, [message for message in call.given or () if message not in own_conversations]
        if call.id:
            own_conversations.add(continuation_of(call.id))


def _require_whole_context(call: ModelCall) -> None:
    if call.given is None:
        why = call.why_unknown or "a recorded function asked a model, and its request is not recorded"
        raise CheckError(f"{why}. Use judge:RUBRIC")
    if not call.given:
        raise CheckError("a request to a model holds no text that evalkit can read. Use judge:RUBRIC")
    for tool_call in call.tool_calls:
        if tool_call.is_built_in:
            raise CheckError(
                f"the provider ran {tool_call.name}, and its result is in no request. Use judge:RUBRIC"
            )


class _OwnWords:
    """Finds what a model said in a later request, as when a program has a draft rewritten.

    A phrase that a model was given before it said it is not its own.
    """

    def __init__(self) -> None:
        self._given: set[str] = set()
        self._said: set[str] = set()

    def learn(self, call: ModelCall) -> None:
        """Note what a model said in its answer."""
        arguments = json.dumps([tool_call.arguments for tool_call in call.tool_calls], ensure_ascii=False)
        for text in (call.text or "", call.reasoning or "", call.other_choices or "", arguments):
            phrases = {_plain(phrase) for phrase in _PHRASE.findall(text)}
            self._said.update(each for each in phrases - self._given if len(each) >= _SHORTEST_OWN_PHRASE)
        self._said.update({_plain(call.text or "")} - self._given - {""})  # a whole answer, however short

    def removed_from(self, text: str) -> str:
        """Return a text of a request, with a mark in place of each phrase that a model had said."""

        def unless_said(match: re.Match[str]) -> str:
            phrase = _plain(match[1] or "")
            if phrase in self._said:
                return _LEFT_OUT
            self._given.add(phrase)
            return match[0]

        return _PHRASE.sub(unless_said, text)


def _plain(phrase: str) -> str:
    return " ".join(re.findall(r"\w+", phrase))
