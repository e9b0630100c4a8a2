"""verdicts.json: the committed scores that models gave, each under a hash of all that went into it."""

import hashlib
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from evalkit.errors import EvalkitError
from evalkit.files import display_path, error_at, locked, read_text, write_text
from evalkit.model import Json, Suite

SCHEMA = "evalkit-verdicts/1"
_KEY_LENGTH = 32  # hexadecimal digits
_HOW_TO_FIX = "Restore it from git, or delete it and run: evalkit judge"


class Rating(NamedTuple):
    """What a model said about one output."""

    score: float
    reason: str


class Score(NamedTuple):
    """One entry of the file: a rating, with what it is about and who gave it."""

    case: str
    tier: str
    model: str
    score: float
    reason: str
    output: str  # its beginning, so that a reviewer can tell two scores of one case apart
    asked_by: str = ""  # the beginning of the assert that asked, if one did


def scores_path(suite: Suite) -> Path:
    """Return the path of the suite's file of scores."""
    return suite.goldens / "verdicts.json"


def score_key(parts: Json) -> str:
    """Return the key of a score. `parts` is everything that can change that score."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:_KEY_LENGTH]


def load(path: Path) -> dict[str, Score]:
    """Return the stored scores by key. A missing file holds none, and a damaged file is an error."""
    if not path.exists():
        return {}
    try:
        scores = _read(path)
    except json.JSONDecodeError as error:
        raise error_at(path, error.lineno, f"not valid JSON: {error.msg}. {_HOW_TO_FIX}") from None
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise EvalkitError(
            f"{display_path(path)}: this is not a file of stored verdicts. {_HOW_TO_FIX}"
        ) from None
    for key, score in scores.items():
        if not _is_valid(score):
            raise EvalkitError(f"{display_path(path)}: the verdict {key} is damaged. {_HOW_TO_FIX}")
    return scores


def update(path: Path, add: Mapping[str, Score], drop: Collection[str] = ()) -> None:
    """Add and remove scores. The file is sorted by case, so that its diff is easy to review."""
    with locked(path):
        scores = load(path) | dict(add)
        keys = sorted(scores.keys() - drop, key=lambda key: (scores[key].case, key))
        document = {"schema": SCHEMA, "verdicts": {key: _as_entry(scores[key]) for key in keys}}
        write_text(path, json.dumps(document, ensure_ascii=False, indent=2) + "\n")


def _as_entry(score: Score) -> dict[str, Json]:
    entry = score._asdict()
    if not score.asked_by:
        del entry["asked_by"]
    return entry


def _read(path: Path) -> dict[str, Score]:
    document = json.loads(read_text(path))
    schema = document["schema"]
    if schema != SCHEMA:
        raise EvalkitError(
            f"{display_path(path)}: its format is {schema!r}, and this evalkit reads {SCHEMA}. "
            "Upgrade evalkit."
        )
    return {key: Score(**entry) for key, entry in document["verdicts"].items()}


def _is_valid(stored: Score) -> bool:
    if type(stored.score) not in (int, float):
        return False
    if not -1 <= stored.score <= 1:  # a cosine can be negative
        return False
    texts = (stored.case, stored.tier, stored.model, stored.reason, stored.output, stored.asked_by)
    return all(isinstance(text, str) for text in texts)
