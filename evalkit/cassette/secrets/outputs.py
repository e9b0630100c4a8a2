"""Takes the secrets out of outputs that were made elsewhere, or stored earlier."""

import json
import os
from collections.abc import Iterable

from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.mask import Masker
from evalkit.cassette.secrets.names import Names
from evalkit.cassette.secrets.values import looks_random
from evalkit.cassette.secrets.variables import Variables
from evalkit.model import Json, Suite

_MIN_PHRASE = 16  # characters; an output may hold a shorter password by chance
_BATCH_SIZE = 16  # one text for each output is slow to search, and one for all is slow to allocate


def masked_outputs(suite: Suite, outputs: Iterable[Json]) -> list[Json]:
    """Return outputs without their secrets, even one that only a later output shows to be a secret."""
    masker = _new_masker(suite)
    masked = list(outputs)
    while True:
        known_before = len(masker.known.history)
        for start in range(0, len(masked), _BATCH_SIZE):
            text = json.dumps(masked[start : start + _BATCH_SIZE], ensure_ascii=False)
            new_text = masker.output(text)
            if new_text != text:
                masked[start : start + _BATCH_SIZE] = json.loads(new_text)
        if len(masker.known.history) == known_before:
            return masked


def _new_masker(suite: Suite) -> Masker:
    """The program that made the outputs may have read any variable, so each that is unmistakable counts."""
    masker = Masker(Names(suite.secrets, suite.not_secrets))
    variables = Variables(masker.names, KnownSecrets())
    for name, value in [*os.environ.items(), *read_env_file(suite.root / ".env").items()]:
        if variables.holds_secret(name, value) and (len(value) >= _MIN_PHRASE or looks_random(value)):
            masker.learn_variable(name, value)
    return masker
