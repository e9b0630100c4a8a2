"""The committed file of scores that models gave, each under a hash of all that went into it."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from evalkit.errors import EvalkitError
from evalkit.files import display_path, locked, read_text, write_text
from evalkit.model import Json, Suite

SCHEMA = "evalkit-verdicts/1"


class Score(NamedTuple):
    case: str
    tier: str
    model: str
    score: float
    reason: str
    output: str  # its beginning, so that a reviewer can tell two scores of one case apart


def scores_path(suite: Suite) -> Path:
    return suite.goldens / "verdicts.json"


def score_key(ingredients: Json) -> str:
    import hashlib

    return hashlib.sha256(json.dumps(ingredients, sort_keys=True).encode()).hexdigest()[:32]


def load(path: Path) -> dict[str, Score]:
    if not path.exists():
        return {}
    mend = "Restore it from git, or delete it and run: evalkit judge"
    try:
        document = json.loads(read_text(path))
        if (schema := document["schema"]) != SCHEMA:
            raise EvalkitError(
                f"{display_path(path)}: its format is {schema!r}, and this evalkit reads {SCHEMA}. Upgrade evalkit."
            )
        scores = {key: Score(**entry) for key, entry in document["verdicts"].items()}
    except json.JSONDecodeError as error:
        raise EvalkitError(
            f"{display_path(path)}:{error.lineno}: not valid JSON: {error.msg}. {mend}"
        ) from None
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise EvalkitError(f"{display_path(path)}: this is not a file of stored verdicts. {mend}") from None
    for key, stored in scores.items():
        texts = stored.case, stored.tier, stored.model, stored.reason, stored.output
        in_range = type(stored.score) in (int, float) and -1 <= stored.score <= 1
        if not in_range or not all(isinstance(text, str) for text in texts):
            raise EvalkitError(f"{display_path(path)}: the verdict {key} is damaged. {mend}")
    return scores


def update(path: Path, add: Mapping[str, Score], drop: Collection[str] = ()) -> None:
    with locked(path):
        scores = load(path) | dict(add)
        order = sorted(scores.keys() - drop, key=lambda key: (scores[key].case, key))
        document = {"schema": SCHEMA, "verdicts": {key: scores[key]._asdict() for key in order}}
        write_text(path, json.dumps(document, ensure_ascii=False, indent=2) + "\n")
