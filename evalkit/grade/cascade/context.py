"""Puts together what a case's models were given, which is what `grounded` holds the answer against."""

import json
import re
from collections.abc import Sequence

from evalkit.grade.asserts.check_process import CheckError
from evalkit.model import ModelCall

_LEFT_OUT = "[the model's own words, left out]"
# Up to the end of a sentence, a line, a label, a tag or a JSON string: a program may paste it in any of them.
_PHRASE = re.compile(r"""\\[nrt]|(\w[^\n\r\t"<>\\:.!?。]*)""")
_SHORTEST_OWN_PHRASE = 12  # characters; a shorter one may well stand in a document too


def context_of(model_calls: Sequence[ModelCall]) -> str:
    """Return each distinct instruction, message and tool result, in order, without the models' own words.

    Raise CheckError where the requests do not hold it.
    """
    calls = [call for call in model_calls if call.api != "embeddings"]
    if not calls:
        raise CheckError("the case made no call to a language model, so nothing can support its answer")
    own_words = _OwnWords()
    texts: dict[str, str] = {}  # as it was sent → as the judge gets it
    for call in calls:
        _require_whole_context(call)
        for message in call.given or ():
            if message.role != "assistant" and message.text not in texts:
                texts[message.text] = own_words.removed_from(message.text)
        own_words.learn(call)
    return "\n\n".join(texts.values())


def _require_whole_context(call: ModelCall) -> None:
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
        for text in (call.text or "", call.reasoning or "", arguments):
            phrases = {_plain(phrase) for phrase in _PHRASE.findall(text)}
            self._said.update(each for each in phrases - self._given if len(each) >= _SHORTEST_OWN_PHRASE)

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
