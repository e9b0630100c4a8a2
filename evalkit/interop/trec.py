"""Writes rankings as a TREC run, and labels as TREC qrels, so that other tools score them as evalkit does."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from evalkit.grade.ranking import label_keys, ranked_list
from evalkit.model import Case, Json, Suite
from evalkit.project.case_ids import unused_id

RUN_TAG = "evalkit"  # the last column of a run, which names the system that made it


def format_run(suite: Suite, outputs: Sequence[tuple[Case, Json]]) -> str:
    """Return the text of a TREC run of these outputs.

    The score counts down with the rank. Scorers sort by it, and would reorder ties in the real score.
    """
    query_ids = _query_ids(suite)
    lines = []
    for case, output in outputs:
        keys = label_keys(ranked_list(output, suite) or [], suite)
        known_keys = [key for key in keys if key is not None]
        document_ids = _trec_ids(case.relevant or (), known_keys)
        taken = set(document_ids.values())
        for rank, key in enumerate(keys, 1):
            # A repeated result, or one with no key, takes up its rank and earns nothing.
            document_id = unused_id(f"(rank-{rank})", taken) if key is None else document_ids[key]
            score = len(keys) - rank + 1
            lines.append(f"{query_ids[case.id]} Q0 {document_id} {rank} {score} {RUN_TAG}\n")
    return "".join(lines)


def format_qrels(suite: Suite, cases: Sequence[Case]) -> str:
    """Return the labels of these cases as the text of a TREC qrels file."""
    query_ids = _query_ids(suite)
    lines = []
    for case in cases:
        labels = case.relevant or {}
        for key, document_id in _trec_ids(labels).items():
            lines.append(f"{query_ids[case.id]} 0 {document_id} {labels[key]}\n")
    return "".join(lines)


def is_evalkit_run(text: str) -> bool:
    """Say whether the text is a run that evalkit wrote."""
    return all(re.fullmatch(rf"\S+ Q0 \S+ \d+ \d+ {RUN_TAG}", line) for line in text.splitlines())


def _query_ids(suite: Suite) -> dict[str, str]:
    return _trec_ids(case.id for case in suite.cases)


def _trec_ids(*groups: Iterable[str]) -> dict[str, str]:
    """Give each text a different id with no white space. No group changes the ids of an earlier one.

    A text that is a valid id already keeps it, so that a user's own qrels still fit.
    """
    ids: dict[str, str] = {}
    taken: set[str] = set()
    for group in groups:
        escaped = {text: _escape(text) for text in group if text not in ids}
        valid_first = sorted(escaped, key=lambda text: escaped[text] != text)
        for text in valid_first:
            ids[text] = unused_id(escaped[text], taken)
            taken.add(ids[text])
    return ids


def _escape(text: str) -> str:
    """Percent-encode spaces and unprintable characters, which would break a line's columns."""
    if not text:
        return "%00"
    if text.isprintable() and " " not in text:
        return text
    pieces = []
    for character in text:
        if character.isprintable() and character != " ":
            pieces.append(character)
        else:
            pieces.append(quote(character, errors="surrogatepass"))
    return "".join(pieces)
