"""Says what a value looks like: a key, a word, or the sample in a manual."""

import re

# One word of a name in any style: `X-APIKey` has the words X, API and Key.
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# What stands between the separators that names, addresses and sentences use.
CHUNK = re.compile(r"[^\s_./:,+=-]{8,}")
# A word, a number or a symbol. A key changes between these far more often than a name does.
_RUN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[!-/:-@]")

_TURN = r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])"
_UUID = r"[0-9a-f]{8}-?[0-9a-f]{4}-?[1-8][0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}"

# Values that turn something on or off. They are no secret under any name.
_SWITCHES = {"", "0", "1", "true", "false", "yes", "no", "on", "off"}
_SWITCHES |= {"none", "null", "undefined", "include", "omit"}
# What forms, schemas and manuals put where a secret would be.
_LABELS = {
    "password",
    "secret",
    "token",
    "key",
    "string",
    "text",
    "required",
    "optional",
    "missing",
    "invalid",
}
_SAMPLE_WORDS = {"your", "example", "sample", "placeholder", "changeme", "redacted", "dummy", "here", "enter"}
_SAMPLE_MARKS = ("xxxx", "XXXX", "***", "...", "…", "•", "EXAMPLE", "${", "{{")

# Lengths in characters.
_MIN_DISTINCTIVE = 8
_MIN_DISTINCTIVE_NUMBER_OR_PHRASE = 12
_MIN_DISTINCTIVE_WORD = 16
_MIN_UNUSUAL_LOWER_CASE = 20
_MIN_RANDOM_OF_ONE_KIND = 16  # only digits, or only letters
_MAX_SAMPLE = 80  # a longer key may hold a sample's word by chance

_MIN_RANDOM_RUNS = 3
_MIN_RANDOM_TURNS = 7  # in a key that is full of dashes
_MAX_MEAN_RUN = 3  # in a key of letters in both cases
_MAX_VOWEL_SHARE = 0.3  # words have more


def is_switch(value: str) -> bool:
    """Say whether a value only turns something on or off."""
    return value.lower() in _SWITCHES


def is_sample(value: str) -> bool:
    """Say whether a value only shows where a secret goes, as `YOUR_API_KEY` and `Reset your password` do."""
    if is_switch(value) or value.lower() in _LABELS:
        return True
    if len(value) > _MAX_SAMPLE and " " not in value:
        return False
    if any(mark in value for mark in _SAMPLE_MARKS) or value[0] + value[-1] in ("<>", "[]"):
        return True
    words = set(re.findall("[a-z]+", value.lower()))
    is_sentence = " " in value and not any(map(str.isdigit, value))
    if is_sentence and not words.isdisjoint(_LABELS):
        return True
    return not words.isdisjoint(_SAMPLE_WORDS)


def looks_random(value: str) -> bool:
    """Say whether a machine made a value up, so that no other text holds it by chance.

    `gpt-4o-mini`, `ACME-00017` and `password123` do not look random.
    """
    if any(map(_is_random_chunk, CHUNK.findall(value))):
        return True
    return len(value) >= _MIN_RANDOM_OF_ONE_KIND and " " not in value and turns_in(value) >= _MIN_RANDOM_TURNS


def turns_in(value: str) -> int:
    """Return how often a value turns from a letter to a digit, back, or from a small letter to a capital."""
    return len(re.findall(_TURN, value))


def is_plain_word(value: str) -> bool:
    """Say whether a value is made of words or is a number, so that any text may hold it by chance."""
    return not (any(map(str.isalpha, value)) and re.search(r"[\d!#$%&*+=?@^~]", value))


def is_uuid(value: str) -> bool:
    """Say whether a value is a UUID, with its dashes or without."""
    return bool(re.fullmatch(_UUID, value))


def is_distinctive(value: str) -> bool:
    """Say whether ordinary text is unlikely to hold a value, as it does hold `postgres` and `2024`."""
    if len(value) < _MIN_DISTINCTIVE:
        return False
    if value.isalpha():
        has_mixed_case = len(WORD.findall(value)) > 2
        return len(value) >= _MIN_DISTINCTIVE_WORD or has_mixed_case
    if len(value) >= _MIN_DISTINCTIVE_NUMBER_OR_PHRASE:
        return True
    is_number_or_phrase = re.fullmatch(r"[\d.-]+|(?:[^\W\d]|[ .-])+", value)
    return not is_number_or_phrase


def is_unusual(value: str) -> bool:
    """Say whether a value is distinctive, and is not a plain name such as `page_content`."""
    if not is_distinctive(value):
        return False
    is_plain_name = len(value) < _MIN_UNUSUAL_LOWER_CASE and re.fullmatch(r"[a-z_., -]+", value)
    return not is_plain_name


def _is_random_chunk(chunk: str) -> bool:
    is_long = len(chunk) >= _MIN_RANDOM_OF_ONE_KIND
    if chunk.isdigit():
        return is_long
    runs = _RUN.findall(chunk)
    if any(map(str.isdigit, runs)):
        return is_long or len(runs) >= _MIN_RANDOM_RUNS
    if not (is_long and chunk.isascii() and chunk.isalpha()):
        return False
    vowels = sum(letter in "aeiou" for letter in chunk.lower())
    return len(chunk) / len(runs) <= _MAX_MEAN_RUN or vowels / len(chunk) < _MAX_VOWEL_SHARE
