"""Finds out whether a server has silently cut a text, as Ollama does, from the tokens that it counts.

A cut text counts the same however much is added to it. So a long text is sent again, three times over.
"""

import math
from collections.abc import Callable, Sequence

from evalkit.errors import EvalkitError
from evalkit.model import Json

_COUNTS = ("prompt_tokens", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_PROBE_COPIES = 3


class TooLong(EvalkitError):
    """The model cannot read all of a text."""


class Window:
    """What is known of one model's window. A server that counts fewer than `least` tokens has cut nothing."""

    def __init__(self, least: int) -> None:
        self._least: float = least

    def require_all_read(self, texts: Sequence[str], reply: Json, send: Callable[[str], Json]) -> None:
        """Raise TooLong unless the reply is to the whole of these texts. `send` asks about another text."""
        tokens = _tokens_in(reply)
        words = sum(len(text.split()) for text in texts)
        if not tokens and words >= self._least:
            raise TooLong(f"the server counts no tokens, so it may have cut some of {words:,} words")
        if tokens < self._least:
            return
        if tokens < words:
            raise TooLong(f"the server read only {tokens:,} tokens of {words:,} words")
        if len(texts) == 1:
            self._probe(texts[0], tokens, send)
            return
        for text in texts:  # only their sum is known so far
            self.require_all_read([text], send(text), send)

    def _probe(self, text: str, tokens: int, send: Callable[[str], Json]) -> None:
        try:
            probed = _tokens_in(send("\n".join([text] * _PROBE_COPIES)))
        except TooLong:
            self._least = math.inf  # this server refuses what does not fit
            return
        if probed == tokens:
            raise TooLong(f"the server reads only {tokens:,} tokens of any longer text")
        self._least = max(self._least, probed // 2 - 1)  # some servers cut a text to half of their window


def _tokens_in(reply: Json) -> int:
    usage = reply.get("usage") if isinstance(reply, dict) else None
    if not isinstance(usage, dict):
        return 0
    return sum(usage[name] for name in _COUNTS if isinstance(usage.get(name), int))
